"""Exact states and noisy outcome probabilities, batched over rows."""

from qkhw.simulate.exact import can_simulate, exact_gram

__all__ = ["can_simulate", "exact_gram"]
