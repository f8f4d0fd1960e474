"""A live device's calibration, kept current."""

import threading
import time
from collections.abc import Sequence

from qiskit import QuantumCircuit
from qiskit_ibm_runtime import IBMBackend
from qiskit_ibm_runtime.api.client import RuntimeClient
from qiskit_ibm_runtime.utils import validate_isa_circuits

from qkhw.backends.ibm.connection import attempt
from qkhw.backends.interface import BackendError
from qkhw.devices import Device, device_from_ibm

_RECHECK_SECONDS = 300


class LiveCalibration:
    def __init__(self, remote: IBMBackend, client: RuntimeClient, time_scale: float) -> None:
        self._remote, self._client, self._time_scale = remote, client, time_scale
        self._lock = threading.Lock()
        self._device: Device | None = None
        self._target_of: Device | None = None
        self._next_check = 0.0
        self.current()

    def current(self) -> Device:
        """Asks the service now."""
        with self._lock:
            # Wall-clock time, since the monotonic clock stands still while a laptop sleeps.
            self._next_check = time.time() + _RECHECK_SECONDS * self._time_scale
            self._device = attempt(f"read the calibration of {self._remote.name}", self._read)
            return self._device

    def recent(self) -> Device:
        """Asks the service every few minutes. An outage can wait, as each submission asks again."""
        assert self._device is not None
        try:
            return self.current() if time.time() >= self._next_check else self._device
        except BackendError:
            return self._device

    def update_target(self) -> None:
        """Brings the client's own view of the device, which is slow to build, up to the last reading."""
        with self._lock:
            if self._target_of is not self._device:
                attempt(f"read the gates of {self._remote.name}", self._remote.refresh)
                self._target_of = self._device

    def check_native(self, circuits: Sequence[QuantumCircuit]) -> None:
        validate_isa_circuits(circuits, self._remote.target)

    def _read(self) -> Device:
        name = self._remote.name
        properties = self._client.backend_properties(name)
        if self._device and self._device.calibrated_at == properties["last_update_date"]:
            return self._device
        configuration = self._client.backend_configuration(name, refresh=self._device is not None)
        return device_from_ibm(name, configuration, properties)
