"""The one table of limits on what a user may give. docs/limits.md shows it, and a test keeps the two equal.

Each is checked where input comes in, before the work starts, and never on what is already stored.
"""

from typing import NamedTuple

from qkhw.errors import InputError


class Limit(NamedTuple):
    most: int
    of: str
    fix: str

    def check(self, found: float, subject: str) -> None:
        """Raises InputError if `subject` has more than the limit."""
        if found > self.most:
            raise self.error(subject)

    def error(self, subject: str) -> InputError:
        return InputError(f"{subject} is over the limit of {self.most:,} {self.of}; {self.fix}.")


_FEWER_ROWS = "use a sample of the rows"
_SMALLER = "give a smaller number"

TABLE_ROWS = Limit(1_000_000, "rows in a table", _FEWER_ROWS)
TABLE_COLUMNS = Limit(10_000, "columns in a table", "keep fewer")
TABLE_CELLS = Limit(20_000_000, "cells in a table, with text as 0/1 columns", "use fewer rows or columns")
TABLE_MEGABYTES = Limit(500, "MB in a table file, packed or unpacked", _FEWER_ROWS)
WORKBOOK_MEGABYTES = Limit(25, "MB in a workbook", "save it as CSV")
TEXT_MEGABYTES = Limit(500, "MB in a text file whose encoding is not given", "give its --encoding")
CLASSES = Limit(50, "classes", "merge some")
CATEGORIES = Limit(20, "different texts in a feature", "take it out of --features, or merge some")

KNOWN_ROWS = Limit(5_000, "training and validation rows together", "lower --train or --validation")
KNOWN_ROWS_ON_DEVICE = Limit(
    2_000,
    "training and validation rows together that are measured in pairs, on a device or its simulation",
    "lower --train or --validation, or use --method states or --backend exact",
)
ENTRIES = Limit(
    6_000_000,
    "entries in one matrix on a device or its simulation, counted once for each noise scale",
    "use fewer rows or noise scales",
)
QUBIT_READINGS = Limit(
    30_000_000,
    "circuits times qubits in one measured matrix of the local kernel, counted once for each noise scale",
    "use fewer rows or qubits, or the projected kernel",
)
OUTCOMES = Limit(
    30_000_000,
    "rows times bases times outcomes in one matrix by --method states, counted once for each noise scale",
    "use fewer rows, or a map with narrower entangled groups",
)
SHOTS = Limit(1_000_000, "shots for an entry", _SMALLER)
NOISE_SCALE = Limit(25, "times the noise in zero-noise extrapolation", "use scales such as 1, 3 and 5")

QUBITS = Limit(200, "qubits", "use fewer")
GATES = Limit(10_000, "gates in a feature map, with defined gates written out", "use a shallower map")
WEIGHTS = Limit(200, "trainable parameters", "give some of them values")
ANGLE_FACTORS = Limit(2_000, "factors in an angle, multiplied out", "write it more simply")
QASM_MEGABYTES = Limit(1, "MB in an OpenQASM file", "use a shallower map")
QPY_MEGABYTES = Limit(10, "MB in a QPY file", "use a shallower map")

EFFORT = Limit(100, "times the usual effort", _SMALLER)
ENSEMBLE = Limit(20, "maps in an ensemble", _SMALLER)
BEAM = Limit(100, "circuits kept by the compositional search", _SMALLER)
STEPS = Limit(100, "steps of the compositional search", _SMALLER)
POPULATION = Limit(1_000, "individuals in a generation", _SMALLER)
GENERATIONS = Limit(10_000, "generations", _SMALLER)
GENES = Limit(500, "genes", _SMALLER)

STUDY_CELLS = Limit(10_000, "values times repeats in a study", "use fewer --values or --repeats")
STUDY_WORKERS = Limit(256, "processes in a study", _SMALLER)
