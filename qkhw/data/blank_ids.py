"""An id that is written only in the first of its rows, as merged cells are saved to CSV."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qkhw.data.choice import is_id
from qkhw.data.features import as_id
from qkhw.data.labels import Labels
from qkhw.data.table import Table
from qkhw.errors import InputError

_FEWEST_IDS = 6
_SHARE_ABOVE_A_BLANK = 2 / 3


def check_ids_are_written_out(table: Table, labels: Labels, group_at: int | None) -> None:
    """In the column of groups, or else in any. Its rows would otherwise fall on both sides of the split."""
    for at in range(len(table.columns)) if group_at is None else [group_at]:
        column = table.columns[at]
        is_filled = ~np.isnan(column.numbers) | (False if column.words is None else pd.notna(column.words))
        above_a_blank = np.count_nonzero(is_filled[:-1] & ~is_filled[1:])
        if not is_filled[0] or above_a_blank < max(_FEWEST_IDS, _SHARE_ABOVE_A_BLANK * is_filled.sum()):
            continue
        written = as_id(table, at)
        if written.repeats or len(set(labels.bands[is_filled])) == 1:  # ids that some rows really lack
            continue
        nearest_above = np.flatnonzero(is_filled)[np.cumsum(is_filled) - 1]
        filled_down = replace(written, column=written.column.take(nearest_above))
        if at == group_at or is_id(filled_down, labels, table):
            raise InputError(
                f"{written.name!r} is empty below most of its values, as on line "
                f"{table.lines[~is_filled][0]}, as if cells had been merged; write it in each of its rows, "
                "or give --group none if they are independent."
            )
