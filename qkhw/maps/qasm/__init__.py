"""OpenQASM 3 in and out.

Programs are read here and not by Qiskit, whose reader binds a defined gate's arguments in the order of their
names, and takes a defined gate for the standard one of the same name.
"""

from qkhw.maps.qasm.reader import read_qasm
from qkhw.maps.qasm.writer import input_name, write_qasm

__all__ = ["input_name", "read_qasm", "write_qasm"]
