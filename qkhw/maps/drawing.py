"""Feature maps as text, with angles short enough to read."""

from collections import Counter

from qiskit import QuantumCircuit
from qiskit.circuit import Gate as LabelledGate

from qkhw.maps.angle import Angle, Call
from qkhw.maps.feature_map import FeatureMap

_IN_ASCII = str.maketrans("─│┌┐└┘├┤┬┴┼■«»", "-|++++||+++*<>")


def angle_text(angle: Angle) -> str:
    terms = []
    for monomial, coefficient in angle.terms:
        factors = [
            f"{f.function}({', '.join(map(angle_text, f.arguments))})" if isinstance(f, Call) else f"x{f}"
            for f in monomial
        ]
        size = [] if abs(coefficient) == 1 and factors else [f"{abs(coefficient):.3g}"]
        terms.append(("-" if coefficient < 0 else "+") + "*".join(size + factors))
    return "".join(terms).removeprefix("+") or "0"


def gates_text(feature_map: FeatureMap) -> str:
    """On one line."""
    return "; ".join(
        f"{name}{'' if angle is None else f'({angle_text(angle)})'} {' '.join(f'q{q}' for q in qubits)}"
        for name, qubits, angle in feature_map.gates
    )


def gates_summary(feature_map: FeatureMap) -> str:
    """For a map that is too large to draw: its gates by kind, and how many qubits a feature turns."""
    kinds = Counter(gate.name.upper() for gate in feature_map.gates)
    turned = {
        (feature, gate.qubits[0])
        for gate in feature_map.gates
        if gate.angle and len(gate.qubits) == 1
        for feature in gate.angle.features
    }
    shares = Counter(feature for feature, _ in turned).values() or [0]
    each = str(min(shares)) if min(shares) == max(shares) else f"{min(shares)} to {max(shares)}"
    counts = ", ".join(f"{count:,} {name}" for name, count in kinds.most_common())
    return f"{counts}; qubits for each feature: {each}"


def drawn(feature_map: FeatureMap, width: int = -1, encoding: str = "utf-8") -> str:
    """Qiskit's text drawing, folded at `width` characters."""
    circuit = QuantumCircuit(feature_map.qubits)
    for name, qubits, angle in feature_map.gates:
        if angle is None:
            getattr(circuit, name)(*qubits)
        else:
            circuit.append(
                LabelledGate("rotation", len(qubits), [], f"R{name[1:]}({angle_text(angle)})"), qubits
            )
    drawing = "\n".join(circuit.draw("text", fold=width).lines())
    return drawing if encoding.lower().startswith("utf") else drawing.translate(_IN_ASCII)
