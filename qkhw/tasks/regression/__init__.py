"""Regression by a Gaussian process, whose mean is kernel ridge regression with the ridge 1 / C."""

from qkhw.tasks.regression.task import Regression

__all__ = ["Regression"]
