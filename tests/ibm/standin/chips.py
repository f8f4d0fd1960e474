"""The stand-in's devices: IBM's snapshots, whole or cut down, and what their calibration does not tell."""

import copy
import json
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import qiskit_ibm_runtime.fake_provider

# The small cuts are two rows of the lattice and the bridges between them.
MODELS = {
    "ibm_smallcz": ("fez", 36),
    "ibm_smallecr": ("sherbrooke", 33),
    "ibm_fez": ("fez", 156),
}
_SECONDS = {"us": 1e-6, "ns": 1e-9}


class Chip:
    def __init__(self, name):
        self.configuration, self.properties = _records(name)
        self.bad_qubits = set()  # these read at random
        self.crosstalk = 0.0  # depolarizing after a two-qubit gate while other patches run theirs
        self._index()

    def recalibrate(self, dead_qubits=(), longer_lived=()):
        properties = copy.deepcopy(self.properties)
        date = datetime.fromisoformat(properties["last_update_date"]) + timedelta(hours=1)
        properties["last_update_date"] = date.isoformat()
        for gate in properties["gates"]:
            if set(gate["qubits"]) & set(dead_qubits):
                gate["parameters"].append(
                    {"date": date.isoformat(), "name": "operational", "unit": "", "value": 0}
                )
        for qubit in longer_lived:
            next(each for each in properties["qubits"][qubit] if each["name"] == "T1")["value"] *= 1.01
        self.properties = properties
        self._index()

    def shorten_delay(self, microseconds):
        self.configuration = self.configuration | {
            "default_rep_delay": microseconds,
            "rep_delay_range": [0, 500],
        }

    @property
    def rep_delay(self):
        return self.configuration["default_rep_delay"] * 1e-6

    def offers(self, name, qubits):
        basis = name in self.configuration["basis_gates"]
        return basis and (name, qubits) in self.gates and self.gates[name, qubits].get("operational", 1)

    def readout_flips(self, qubit):
        """P(1|0) and P(0|1)."""
        values = self.qubits[qubit]
        return (
            (0.5, 0.5)
            if qubit in self.bad_qubits
            else (values["prob_meas1_prep0"], values["prob_meas0_prep1"])
        )

    def _index(self):
        self.qubits = [_values(record) for record in self.properties["qubits"]]
        self.gates = {
            (gate["gate"], tuple(gate["qubits"])): _values(gate["parameters"])
            for gate in self.properties["gates"]
        }


def _values(records):
    return {record["name"]: record["value"] * _SECONDS.get(record["unit"], 1) for record in records}


@cache
def _records(name):
    snapshot, size = MODELS[name]
    folder = Path(qiskit_ibm_runtime.fake_provider.__file__).parent / "backends" / snapshot
    configuration, properties = (
        json.loads((folder / f"{kind}_{snapshot}.json").read_bytes()) for kind in ("conf", "props")
    )

    def inside(groups):
        return [group for group in groups if max(group) < size]

    for pulse_level in ("channels", "hamiltonian", "u_channel_lo", "qubit_channel_mapping"):
        del configuration[pulse_level]
    configuration.update(backend_name=name, n_qubits=size, coupling_map=inside(configuration["coupling_map"]))
    for gate in configuration["gates"]:
        if gate.get("coupling_map"):
            gate["coupling_map"] = inside(gate["coupling_map"])
    gates = [gate for gate in properties["gates"] if max(gate["qubits"]) < size]
    properties.update(backend_name=name, qubits=properties["qubits"][:size], gates=gates, general=[])
    properties.pop("general_qlists")
    return configuration, properties
