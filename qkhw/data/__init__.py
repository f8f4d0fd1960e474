"""From a user's table or a built-in name to training, validation and test rows."""

from qkhw.data.scaling import SCALINGS, Scaling

__all__ = ["SCALINGS", "Scaling"]
