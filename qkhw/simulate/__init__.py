"""Simulation, batched over rows: state vectors without noise, and `Simulator`s of noisy programs."""

from qkhw.simulate.aer import AerSampler
from qkhw.simulate.interface import Simulator
from qkhw.simulate.noisy import PauliTransfer

# For each value of the option `engine`, the simulators to try in turn.
ENGINES: dict[str, tuple[Simulator, ...]] = {"fast": (PauliTransfer(), AerSampler()), "aer": (AerSampler(),)}

__all__ = ["ENGINES", "Simulator"]
