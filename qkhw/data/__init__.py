"""From a user's table or a built-in name to training, validation and test rows."""

from qkhw.data.arrays import with_own_test
from qkhw.data.built_in import BUILT_IN
from qkhw.data.classes import Classes
from qkhw.data.familiarity import Familiarity
from qkhw.data.labels import Labels
from qkhw.data.new_rows import read_new_rows
from qkhw.data.output import as_text, write_csv
from qkhw.data.preparation import prepare, prepare_arrays
from qkhw.data.prepared import Prepared, Rows
from qkhw.data.preprocessor import Preprocessor
from qkhw.data.scaling import Scaling
from qkhw.data.targets import Targets
from qkhw.data.text import read_text
from qkhw.options import DataOptions, FileOptions

__all__ = [
    "BUILT_IN",
    "Classes",
    "DataOptions",
    "Familiarity",
    "FileOptions",
    "Labels",
    "Prepared",
    "Preprocessor",
    "Rows",
    "Scaling",
    "Targets",
    "as_text",
    "prepare",
    "prepare_arrays",
    "read_new_rows",
    "read_text",
    "with_own_test",
    "write_csv",
]
