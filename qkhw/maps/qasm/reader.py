"""A program's statements as the gates of a feature map, with every defined gate written out."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from openqasm3 import ast

from qkhw import limits
from qkhw.errors import InputError
from qkhw.maps.angle import Angle
from qkhw.maps.feature_map import FeatureMap
from qkhw.maps.gate import Gate
from qkhw.maps.qasm.flow import Flow
from qkhw.maps.qasm.inputs import input_scope
from qkhw.maps.qasm.scope import Scope
from qkhw.maps.qasm.standard_gates import STANDARD_GATES, standard_gate
from qkhw.maps.qasm.syntax import parsed
from qkhw.maps.qasm.values import Subroutine, angle_of, indexed, number_of, whole_number_of

_COMMENTS = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DEFINITIONS = re.compile(r"gate\s[^{};]*\{[^{}]*\}")
_NO_GATE = re.compile(
    r"\b(OPENQASM|include|input|const|qubit|qreg|bit|creg|let|barrier|reset|measure|gphase|id)\b"
)
_OTHER_STATEMENTS = 1000  # allowed for beside the gates: declarations, barriers and measurements
_Qubits = int | list[int]  # one, or a register


def read_qasm(text: str, trainable: Sequence[str] = ()) -> FeatureMap:
    """Raises InputError for a program past a limit, and ValueError for one that cannot be read exactly."""
    _check_length(_COMMENTS.sub("", text))
    statements, flow = parsed(text).statements, Flow()
    try:
        scope, features, weights = input_scope(statements, trainable, flow)
        reader = _Reader(scope, flow)
        for statement, names in flow.unrolled(statements, scope):
            reader.read(statement, names)
    except InputError:
        raise
    except Exception as error:  # Qiskit's too, which share no type
        raise ValueError(f"line {flow.line}: {error}") from error
    return FeatureMap(reader.width, features, tuple(reader.gates), tuple(weights))


def _check_length(text: str) -> None:
    """Before parsing, which takes seconds near the limit."""
    limits.GATES.check(text.count(";") - _OTHER_STATEMENTS, "The circuit")
    statements = _DEFINITIONS.sub("", text).split(";")[:-1]
    limits.GATES.check(sum(not _NO_GATE.search(statement) for statement in statements), "The circuit")


class _Context(NamedTuple):
    """What the calls round a statement do to it."""

    names: Scope
    wires: Mapping[str, int] | None = None  # inside a gate, which sees no other qubits
    controls: tuple[tuple[int, bool], ...] = ()  # each qubit, and the state that switches the gate on
    inverted: bool = False


class _Reader:
    def __init__(self, scope: Scope, flow: Flow) -> None:
        self.width, self.gates = 0, list[Gate]()
        self._has_registers = False
        self._globals, self._flow = scope, flow
        self._defined: dict[str, ast.QuantumGateDefinition] = {}
        self._standard = {"U"}
        self._measured: set[int] = set()
        self._used: set[int] = set()

    def read(self, statement: ast.QASMNode, names: Scope) -> None:
        context = _Context(names)
        match statement:
            case ast.Include("stdgates.inc"):
                self._standard.update(STANDARD_GATES)
            case ast.IODeclaration(ast.IOKeyword.input) | ast.IODeclaration(_, ast.BitType()) | ast.Pragma():
                pass
            case ast.QubitDeclaration(ast.Identifier(name), size):
                first, self._has_registers = self.width, True
                self._widen(first + (1 if size is None else whole_number_of(size, names)))
                names.declare_qubits(name, first if size is None else list(range(first, self.width)))
            case ast.AliasStatement(ast.Identifier(name), qubits):
                names.declare_qubits(name, self._qubits(qubits, context))
            case ast.QuantumGateDefinition(ast.Identifier(name)):
                if name in self._defined or name in self._standard:
                    raise ValueError(f"the gate {name} is defined twice")
                self._defined[name] = statement
            case ast.ClassicalDeclaration(ast.BitType(), _, None):
                pass
            case ast.QuantumMeasurementStatement(ast.QuantumMeasurement(qubits)) | ast.ClassicalDeclaration(
                ast.BitType(), _, ast.QuantumMeasurement(qubits)
            ):
                self._measured.update(_listed(self._qubits(qubits, context)))
            case ast.ExpressionStatement(ast.FunctionCall() as call):
                self._run(call, context)
            case ast.QuantumReset(qubits):
                if self._used.intersection(_listed(self._qubits(qubits, context))):
                    raise ValueError("a feature map must be unitary, but a reset follows a gate")
            case _:
                self._apply(statement, context)

    def _run(self, call: ast.FunctionCall, context: _Context) -> None:
        if not isinstance(subroutine := context.names.get(call.name.name), Subroutine):
            raise ValueError(f"the subroutine {call.name.name} is not defined")
        inside = self._flow.inside(subroutine.definition, call, context.names)
        for argument, node in zip(subroutine.definition.arguments, call.arguments, strict=True):
            if isinstance(argument, ast.QuantumArgument):
                inside.declare_qubits(argument.name.name, self._qubits(node, context))
        for statement, names in self._flow.unrolled(subroutine.definition.body, inside):
            self.read(statement, names)

    def _widen(self, width: int) -> None:
        limits.QUBITS.check(width, "The circuit")
        self.width = max(self.width, width)

    def _apply(self, statement: ast.QASMNode, context: _Context) -> None:
        if isinstance(statement, ast.QuantumBarrier | ast.DelayInstruction):
            return
        if not isinstance(statement, ast.QuantumGate | ast.QuantumPhase):
            kind = " ".join(re.findall("[A-Z][a-z]+", type(statement).__name__)).lower()
            raise ValueError(f"a feature map holds unitary gates alone, and qkhw cannot read this {kind}")
        power, states = 1.0, list[bool]()
        for modifier in statement.modifiers:
            kind, argument = modifier.modifier.name, modifier.argument
            if kind in ("ctrl", "negctrl"):
                count = 1 if argument is None else whole_number_of(argument, context.names)
                states += [kind == "ctrl"] * min(count, len(statement.qubits) + 1)
            else:
                power *= (
                    -1 if argument is None else number_of(argument, context.names, rounds=False)
                )  # inv or pow
        for qubits in _broadcast([self._qubits(each, context) for each in statement.qubits]):
            if len(set(qubits)) < len(qubits) or len(qubits) < len(states):
                raise ValueError("a gate needs a different qubit for each of its controls and targets")
            inner = context._replace(controls=(*context.controls, *zip(qubits, states, strict=False)))
            self._call(statement, qubits[len(states) :], -power if context.inverted else power, inner)

    def _call(
        self, call: ast.QuantumGate | ast.QuantumPhase, qubits: Sequence[int], power: float, context: _Context
    ) -> None:
        if isinstance(call, ast.QuantumPhase):
            return self._phase(angle_of(call.argument, context.names) * power, context)
        name, angles = call.name.name, [angle_of(each, context.names) for each in call.arguments]
        definition = self._defined.get(name)
        if definition:
            takes = len(definition.arguments), len(definition.qubits)
        elif name in self._standard:
            takes = len(STANDARD_GATES[name].params), STANDARD_GATES[name].num_qubits
        else:
            advice = '; add include "stdgates.inc";' if name in STANDARD_GATES else ""
            raise ValueError(f"the gate {name} is not defined{advice}")
        if takes != (len(angles), len(qubits)):
            raise ValueError("{} takes {} angle(s) and {} qubit(s)".format(name, *takes))
        if not power.is_integer():
            if definition:
                raise ValueError(f"the defined gate {name} can only have a whole power")
            return self._add(name, angles, qubits, power, context)
        for _ in range(int(abs(power))):
            self._flow.count()
            if definition:
                self._write_out(definition, angles, qubits, context._replace(inverted=power < 0))
            else:
                self._add(name, angles, qubits, -1 if power < 0 else 1, context)
        return None

    def _write_out(
        self, gate: ast.QuantumGateDefinition, angles: Sequence[Angle], qubits: Sequence[int], call: _Context
    ) -> None:
        arguments = {name.name: angle for name, angle in zip(gate.arguments, angles, strict=True)}
        wires = {name.name: qubit for name, qubit in zip(gate.qubits, qubits, strict=True)}
        line = self._flow.line
        body = list(self._flow.unrolled(gate.body, self._globals.new_child({**arguments})))
        self._flow.line = line
        for statement, names in reversed(body) if call.inverted else body:
            self._apply(statement, call._replace(names=names, wires=wires))

    def _phase(self, angle: Angle, context: _Context) -> None:
        """A phase shows only under a control, where it is a phase gate on that qubit."""
        if context.controls:
            *others, (qubit, state) = context.controls
            rest = context._replace(controls=tuple(others))
            self._add("p", [angle if state else -angle], [qubit], 1, rest)
            if not state:
                self._phase(angle, rest)

    def _add(
        self, name: str, angles: Sequence[Angle], targets: Sequence[int], power: float, context: _Context
    ) -> None:
        qubits = [*(qubit for qubit, _ in context.controls), *targets]
        if self._measured.intersection(qubits):
            raise ValueError("a feature map must be unitary, but a gate follows a measurement")
        self._used.update(qubits)
        self.gates += standard_gate(name, angles, qubits, power, tuple(on for _, on in context.controls))
        limits.GATES.check(len(self.gates), "The circuit")

    def _qubits(self, node: ast.QASMNode, context: _Context) -> _Qubits:
        match node:
            case ast.Identifier(name) if context.wires and name in context.wires:
                return context.wires[name]
            case ast.Identifier(name) if not context.wires and context.names.qubits(name) is not None:
                return context.names.qubits(name)
            case ast.Identifier(name) if name.startswith("$") and not self._has_registers:
                self._widen(int(name[1:]) + 1)
                return int(name[1:])
            case ast.IndexedIdentifier(register, [index]) | ast.IndexExpression(register, index):
                whole = _listed(self._qubits(register, context))
                return indexed(whole, index, context.names, "a register", "qubit")
            case ast.Concatenation(first, second):
                joined = _listed(self._qubits(first, context)) + _listed(self._qubits(second, context))
                limits.QUBITS.check(len(joined), "The circuit")
                return joined
        raise ValueError(f"{getattr(node, 'name', 'an operand')} is not declared as qubits")


def _listed(qubits: _Qubits) -> list[int]:
    return [qubits] if isinstance(qubits, int) else qubits


def _broadcast(operands: Sequence[_Qubits]) -> list[list[int]]:
    """A gate on registers is that gate on each of their qubits in turn."""
    lengths = {len(each) for each in operands if isinstance(each, list)} or {1}
    if len(lengths) > 1:
        raise ValueError("the registers of a gate differ in length")
    return [[each if isinstance(each, int) else each[at] for each in operands] for at in range(lengths.pop())]
