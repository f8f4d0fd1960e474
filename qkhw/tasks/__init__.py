"""What is predicted from a Gram matrix. Only this folder knows what a label means."""

from qkhw.tasks.classification import Classification
from qkhw.tasks.interface import Head, Noise, Task, Validation
from qkhw.tasks.regression import Regression
from qkhw.tasks.rows import KnownRows, Training

# By the name that the option `task` gives each.
TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Regression)}

__all__ = ["TASKS", "Head", "KnownRows", "Noise", "Task", "Training", "Validation"]
