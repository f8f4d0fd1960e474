"""A program's classical part, which is run as it is read: variables, loops and conditions."""

from collections import ChainMap
from collections.abc import Generator, Iterable, Iterator, Sequence
from math import prod
from typing import Any

from openqasm3 import ast

from qkhw import limits
from qkhw.maps.angle import Angle
from qkhw.maps.qasm.values import (
    Names,
    Value,
    converted,
    inclusive,
    is_whole,
    number_of,
    position,
    stride_of,
    value_of,
    whole_number_of,
)

_STEPS_PER_GATE = 20  # loops and nested definitions can keep a reader busy without ever giving a gate
_Jump = ast.BreakStatement | ast.ContinueStatement | ast.EndStatement
_Run = Generator[tuple[ast.QASMNode, "Scope"], None, _Jump | None]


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
        holder[key] = converted(value, kind.base_type if is_element else kind)


class Flow:
    """Counts the work that reading takes.

    Attributes:
        line: That of the latest statement.
    """

    def __init__(self) -> None:
        self.line, self._steps = 0, 0

    def count(self, steps: int = 1) -> None:
        self._steps += steps
        limits.GATES.check(self._steps / _STEPS_PER_GATE, "The circuit")

    def unrolled(self, statements: Iterable[ast.QASMNode], scope: Scope) -> _Run:
        """The statements that are not classical, each with its names. Returns what broke them off."""
        for statement in statements:
            self.count()
            self.line = statement.span.start_line if statement.span else self.line
            if isinstance(statement, _Jump):
                return statement
            if jump := (yield from self._run(statement, scope)):
                return jump
        return None

    def _run(self, statement: ast.QASMNode, scope: Scope) -> _Run:
        match statement:
            case ast.ForInLoop(kind, ast.Identifier(name), values, body):
                rounds = ({name: converted(each, kind)} for each in self._values(values, kind, scope))
                return (yield from self._loop(body, map(scope.new_child, rounds)))
            case ast.WhileLoop(condition, body):
                goes_on = iter(lambda: bool(number_of(condition, scope)), False)
                return (yield from self._loop(body, (scope.new_child() for _ in goes_on)))
            case ast.BranchingStatement(condition, then, otherwise):
                block = then if number_of(condition, scope) else otherwise
                return (yield from self.unrolled(block, scope.new_child()))
            case ast.CompoundStatement(block) | ast.Box(_, block):
                return (yield from self.unrolled(block, scope.new_child()))
            case ast.ConstantDeclaration():
                declare_constant(statement, scope)
            case ast.ClassicalDeclaration(ast.BitType(), ast.Identifier(name), _):
                scope.declare(name, None)
                yield statement, scope
            case ast.ClassicalDeclaration(kind, ast.Identifier(name), start):
                scope.declare(name, self._first_value(kind, start, scope), kind)
            case ast.ClassicalAssignment(target, operator, node):
                scope.assign(target, _with_operator(target, operator.name.removesuffix("="), node))
                self.count(_size(value_of(_as_expression(target), scope)))
            case _:
                yield statement, scope
        return None

    def _loop(self, body: Sequence[ast.QASMNode], rounds: Iterable[Scope]) -> _Run:
        for scope in rounds:
            self.count()
            jump = yield from self.unrolled(body, scope)
            if isinstance(jump, ast.BreakStatement | ast.EndStatement):
                return jump if isinstance(jump, ast.EndStatement) else None
        return None

    def _values(self, node: ast.QASMNode, kind: ast.ClassicalType, scope: Scope) -> Iterator[Value]:
        if isinstance(node, ast.RangeDefinition):
            if node.start is None or node.end is None:
                raise ValueError("a loop's range needs its start and its end")
            first, last = whole_number_of(node.start, scope), whole_number_of(node.end, scope)
            stride = stride_of(node.step, scope)
            limits.GATES.check((last - first) // stride / _STEPS_PER_GATE, "The circuit")
            return iter(inclusive(first, last, stride))
        if not isinstance(values := value_of(node, scope, is_whole(kind)), list):
            raise ValueError("a loop runs over a range, a set or an array")
        return iter(values)

    def _first_value(self, kind: ast.ClassicalType, start: ast.QASMNode | None, scope: Scope) -> Value:
        shape = shape_of(kind, scope)
        self.count(prod(shape))
        if start is None:
            return nested([None] * prod(shape), shape)
        value = converted(value_of(start, scope, is_whole(kind)), kind)
        if isinstance(value, list) and len(value) != shape[0]:
            raise ValueError(f"an array of {shape[0]} is given {len(value)} values")
        self.count(_size(value))
        return value


def declare_constant(statement: ast.ConstantDeclaration, scope: Scope) -> None:
    value = value_of(statement.init_expression, scope, is_whole(statement.type))
    scope.declare(statement.identifier.name, converted(value, statement.type))


def shape_of(kind: ast.ClassicalType, names: Names) -> list[int]:
    """Empty for a single number."""
    shape = [whole_number_of(each, names) for each in getattr(kind, "dimensions", ())]
    if min(shape, default=1) < 1 or prod(shape) > limits.TABLE_COLUMNS.most:
        raise ValueError(f"an array holds 1 to {limits.TABLE_COLUMNS.most:,} numbers")
    return shape


def nested(values: Sequence[Value], shape: Sequence[int]) -> Value:
    """With the last index running fastest."""
    if not shape:
        return values[0]
    size = len(values) // shape[0]
    return [nested(values[at : at + size], shape[1:]) for at in range(0, len(values), size)]


def _typed(name: str) -> str:
    return f"type of {name}"


def _size(value: Value) -> int:
    if isinstance(value, list):
        return sum(1 + _size(each) for each in value)
    return value.factors if isinstance(value, Angle) else 0


def _as_expression(target: ast.Identifier | ast.IndexedIdentifier) -> ast.Expression:
    if isinstance(target, ast.Identifier):
        return target
    found: ast.Expression = target.name
    for index in target.indices:
        found = ast.IndexExpression(found, index)
    return found


def _with_operator(
    target: ast.Identifier | ast.IndexedIdentifier, symbol: str, node: ast.Expression
) -> ast.Expression:
    """What `target += node` and its like assign."""
    return ast.BinaryExpression(ast.BinaryOperator[symbol], _as_expression(target), node) if symbol else node
