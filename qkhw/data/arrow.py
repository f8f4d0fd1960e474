"""Parquet and Feather files, a batch of rows at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from qkhw.data.files import File, check_unpacked, parsing

_BATCH_CELLS = 1_000_000


class ArrowFile:
    """Its columns are in the order of pandas' CSV files, but an index without a name is left out."""

    def __init__(self, file: File, kind: str) -> None:
        self._file, self._kind = file, kind
        with parsing(file.path, kind), file.open() as stream:
            reader = self._reader(stream)
            schema = reader.schema_arrow if kind == "Parquet" else reader.schema
            names, index = schema.names, (schema.pandas_metadata or {}).get("index_columns", [])
        # An index is stored last, where it would be taken for the label.
        kept = [at for at, name in enumerate(names) if not name.startswith("__index_level_")]
        self._order = sorted(kept, key=lambda at: names[at] not in index)
        self.names = [names[at] for at in self._order]
        self.index_width = sum(name in index for name in self.names)

    def columns(self, rows: int) -> Iterator[list[np.ndarray]]:
        """Each column's cells, for at most so many rows at a time."""
        for batch in self._batches():
            for start in range(0, len(batch), rows):
                with parsing(self._file.path, self._kind):
                    columns = [_cells(each) for each in batch.slice(start, rows).select(self._order).columns]
                yield columns

    def has_more_rows(self, most: int) -> bool:
        """Raises InputError if fewer rows are already too large."""
        rows = size = 0
        for batch in self._batches():
            rows, size = rows + len(batch), size + batch.nbytes
            if rows > most:
                return True
            check_unpacked(self._file.path, size)
        return False

    def _reader(self, stream: Any) -> Any:
        from pyarrow import ipc, parquet

        if self._kind == "Parquet":
            return parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        return ipc.open_file(stream)

    def _batches(self) -> Iterator[Any]:
        from pyarrow import default_memory_pool

        with parsing(self._file.path, self._kind), self._file.open() as stream:
            reader = self._reader(stream)
            if self._kind == "Parquet":
                batches = reader.iter_batches(_BATCH_CELLS // max(len(self.names), 100), use_threads=False)
            else:
                batches = map(reader.get_batch, range(reader.num_record_batches))
            for batch in batches:
                batch.validate(full=True)  # or else a damaged one can crash the process
                yield batch
        default_memory_pool().release_unused()


def _cells(column: Any) -> np.ndarray:
    from pyarrow import types

    if types.is_floating(column.type) or types.is_integer(column.type):
        return column.to_numpy(zero_copy_only=False)
    return column.to_pandas().to_numpy(object)
