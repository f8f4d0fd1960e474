"""IBM's devices through qiskit-ibm-runtime. Import this on the main thread: Qiskit can crash otherwise."""

from qkhw.backends.ibm.backend import IbmBackend
from qkhw.backends.ibm.connection import list_devices, name_in_account

__all__ = ["IbmBackend", "list_devices", "name_in_account"]
