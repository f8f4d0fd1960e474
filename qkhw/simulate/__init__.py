"""Simulation, batched over rows: exact values, and `Simulator`s of noisy programs."""

from qkhw.simulate.aer import AerSampler
from qkhw.simulate.fading import Fading
from qkhw.simulate.interface import Simulator
from qkhw.simulate.noisy import PauliTransfer
from qkhw.simulate.noisy_chains import OperatorChains
from qkhw.simulate.noisy_cones import LightCones

# For each value of the option `engine`, the simulators to try in turn. Narrow programs are always exact.
ENGINES: dict[str, tuple[Simulator, ...]] = {
    "fast": (
        PauliTransfer(most_qubits=9),
        LightCones(),
        OperatorChains(),
        PauliTransfer(),
        Fading(),
    ),
    "aer": (AerSampler(),),
}

__all__ = ["ENGINES", "Simulator"]
