"""A submitted payload: decoding it, checking it against the chip, timing it and encoding its result."""

import hashlib
import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from ibm_quantum_schemas.common import CompressedTensorModel
from qiskit.circuit import Parameter
from qiskit_ibm_runtime.fake_provider.executor.broadcast_sample import broadcast_sample
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS

from tests.ibm.standin.physics import sample_bits


class Step(NamedTuple):
    name: str
    qubits: tuple
    angle: float = 0.0
    column: int | None = None  # of the parameter rows, in place of the angle


class Item:
    """One circuit with its rows."""

    def __init__(self, source):
        self.source, circuit = source, source.circuit
        self.twirled = hasattr(source, "samplex")
        self.values = (
            source.samplex_arguments["parameter_values"] if self.twirled else source.circuit_arguments
        )
        self.rows = math.prod(source.shape)
        self.frames = source.shape[0] if self.twirled else 1
        self.register = circuit.cregs[0].name
        self.steps, self.measured = [], [None] * circuit.num_clbits
        columns = {parameter: column for column, parameter in enumerate(circuit.parameters)}
        for instruction in circuit.data:
            qubits = tuple(circuit.find_bit(qubit).index for qubit in instruction.qubits)
            if instruction.name == "measure":
                self.measured[circuit.find_bit(instruction.clbits[0]).index] = qubits[0]
            elif instruction.name not in ("barrier", "delay"):
                angle = instruction.params[0] if instruction.params else 0.0
                free = isinstance(angle, Parameter)
                self.steps.append(
                    Step(
                        instruction.name,
                        qubits,
                        0.0 if free else float(angle),
                        columns[angle] if free else None,
                    )
                )

    def duration(self, chip):
        clocks = defaultdict(float)
        for step in self.steps:
            end = max(clocks[qubit] for qubit in step.qubits) + chip.gates[step[:2]]["gate_length"]
            clocks.update(dict.fromkeys(step.qubits, end))
        reset = chip.gates["reset", (0,)]["gate_length"]
        return reset + max(clocks[qubit] + chip.qubits[qubit]["readout_length"] for qubit in self.measured)

    def run(self, chip, shots, rng):
        outputs = {"parameter_values": self.values}
        if self.twirled:
            self.source.samplex.finalize()
            outputs = broadcast_sample(
                self.source.samplex, self.source.samplex_arguments, self.source.shape, rng
            )
        rows = outputs.pop("parameter_values").reshape(self.rows, -1)
        bits = sample_bits(self.steps, self.measured, rows, shots, chip, rng)
        return {**outputs, self.register: bits.reshape(*self.source.shape, shots, -1)}


class Program:
    def __init__(self, params):
        converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS[params["schema_version"]]
        decoded, _ = converter.decoder(converter.model.model_validate(params))
        self._echo = {key: params["quantum_program"][key] for key in ("passthrough_data", "semantic_role")}
        self.shots = decoded.shots
        self.items = [Item(item) for item in decoded.items]
        self.executions = self.shots * sum(item.rows for item in self.items)
        self.circuits = sum(item.rows for item in self.items)
        self.qpy_version = params["quantum_program"]["circuits"]["qpy_version"]
        self.values = sum(item.values.size for item in self.items)
        digest = hashlib.sha256(str(self.shots).encode())
        for item in self.items:
            digest.update(repr((item.steps, item.measured, item.rows)).encode() + item.values.tobytes())
        self.digest = digest.hexdigest()

    def fault_on(self, chip):
        """Why the chip cannot run this, if it cannot."""
        for item in self.items:
            if not np.isfinite(item.values).all():
                return "A parameter value is not finite."
            for step in item.steps:
                if not chip.offers(step.name, step.qubits):
                    return f"The instruction {step.name} on qubits {step.qubits} is not supported."
        return None

    def seconds(self, chip):
        """Before rounding. A twirled job's circuits beyond one for each row took 4 s for 4,500."""
        running = sum((chip.rep_delay + item.duration(chip) + 9e-6) * item.rows for item in self.items)
        frames = sum(item.rows - item.rows // item.frames for item in self.items)
        return 1.7 + running * self.shots + frames * 4 / 4500

    def run(self, chip):
        """The body of the result; equal programs give equal bits."""
        rng = np.random.default_rng(int(self.digest, 16))
        data = [
            {
                "results": {
                    name: CompressedTensorModel.from_numpy(array).model_dump(mode="json")
                    for name, array in item.run(chip, self.shots, rng).items()
                },
                "metadata": {},
            }
            for item in self.items
        ]
        return {"schema_version": "v2.0", "data": data, "metadata": {"chunk_timing": []}, **self._echo}
