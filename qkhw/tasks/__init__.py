"""What is predicted from a Gram matrix. Only this folder knows what a label means."""

from qkhw.tasks.baselines import Baseline
from qkhw.tasks.classification import Classification
from qkhw.tasks.differences import Difference
from qkhw.tasks.interface import Head, Noise, Task, Validation, single_numbers
from qkhw.tasks.regression import Regression
from qkhw.tasks.rows import KnownRows, Training

# By the name that the option `task` gives each.
TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Regression)}

__all__ = [
    "TASKS",
    "Baseline",
    "Difference",
    "Head",
    "KnownRows",
    "Noise",
    "Task",
    "Training",
    "Validation",
    "single_numbers",
]
