"""The names that a statement can see."""

from collections import ChainMap
from typing import Any

from openqasm3 import ast

from qkhw.maps.qasm.values import Value, converted, is_whole, position, value_of


class Scope(ChainMap[str, Value]):
    """The values of a block's names and of those round it. A variable's type is kept under `_typed`."""

    def declare(self, name: str, value: Value, kind: ast.ClassicalType | None = None) -> None:
        """Without a type it cannot be assigned to."""
        if name in self.maps[0]:
            raise ValueError(f"{name} is declared twice")
        self[name], self[_typed(name)] = value, [kind]

    def assign(self, target: ast.Identifier | ast.IndexedIdentifier, node: ast.Expression) -> None:
        name = target.name if isinstance(target, ast.Identifier) else target.name.name
        block: Any = next((each for each in self.maps if name in each), {})
        if (kind := block.get(_typed(name), [None])[0]) is None:
            raise ValueError(f"{name} is no variable that can be assigned to")
        value, holder = value_of(node, self, is_whole(kind)), block
        key: str | int = name
        for index in (each for group in getattr(target, "indices", ()) for each in group):
            if not isinstance(holder := holder[key], list):
                raise ValueError(f"{name} cannot take these indices")
            key = position(index, len(holder), self, "an array", "element")
        is_element = isinstance(kind, ast.ArrayType) and not isinstance(holder[key], list)
        holder[key] = converted(value, kind.base_type if is_element else kind, self)

    def declare_constant(self, statement: ast.ConstantDeclaration) -> None:
        value = value_of(statement.init_expression, self, is_whole(statement.type))
        self.declare(statement.identifier.name, converted(value, statement.type, self))

    def declare_qubits(self, name: str, qubits: int | list[int]) -> None:
        if _of_qubits(name) in self.maps[0]:
            raise ValueError(f"{name} is declared twice")
        self[_of_qubits(name)] = qubits

    def qubits(self, name: str) -> Any:
        """One qubit, a list of them, or None."""
        return self.get(_of_qubits(name))


def _typed(name: str) -> str:
    return f"type of {name}"


def _of_qubits(name: str) -> str:
    return f"qubits of {name}"
