"""Classification by a class-balanced SVM with calibrated probabilities."""

from qkhw.tasks.classification.task import Classification

__all__ = ["Classification"]
