"""Between a Gram matrix and the distinct rows that have to be measured singly for it."""

import numpy as np

from qkhw.devices import Program
from qkhw.kernels.interface import GramRequest
from qkhw.kernels.mitigation import Estimate


class Singles:
    """Rows with equal angles are one input. Columns are measured too, unless their expectations are known.

    Attributes:
        angles: The program's inputs.
    """

    def __init__(self, wanted: GramRequest, program: Program) -> None:
        self._wanted, rows = wanted, wanted.rows
        if wanted.columns is not None and wanted.column_expectations is None:
            rows = np.vstack([wanted.rows, wanted.columns])
        self.angles, input_of = program.inputs(rows)
        self._inputs = np.split(input_of, [len(wanted.rows)])

    def sides(self, by_input: Estimate) -> tuple[Estimate, Estimate | None]:
        """Those of the rows, and of the columns if there are any."""
        rows, columns = (Estimate(by_input.values[each], by_input.variances[each]) for each in self._inputs)
        if (known := self._wanted.column_expectations) is not None:
            return rows, Estimate(known, np.zeros_like(known))
        return rows, None if self._wanted.columns is None else columns
