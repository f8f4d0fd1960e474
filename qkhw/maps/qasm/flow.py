"""A program's classical part, which is run as it is read: variables, loops and conditions."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import partial
from math import prod

from openqasm3 import ast

from qkhw import limits
from qkhw.maps.angle import Angle
from qkhw.maps.qasm.scope import Scope
from qkhw.maps.qasm.values import (
    Subroutine,
    Value,
    converted,
    inclusive,
    is_whole,
    nested,
    number_of,
    shape_of,
    stride_of,
    value_of,
    whole_number_of,
)

_STEPS_PER_GATE = 20  # loops and nested definitions can keep a reader busy without ever giving a gate
_Jump = ast.BreakStatement | ast.ContinueStatement | ast.EndStatement | ast.ReturnStatement
_Run = Generator[tuple[ast.QASMNode, Scope], None, _Jump | None]


class Flow:
    """Counts the work that reading takes.

    Attributes:
        line: That of the latest statement.
    """

    def __init__(self) -> None:
        self.line, self._steps = 0, 0
        self._returned: Value = None

    def count(self, steps: int = 1) -> None:
        self._steps += steps
        limits.GATES.check(self._steps / _STEPS_PER_GATE, "The circuit")

    def unrolled(self, statements: Iterable[ast.QASMNode], scope: Scope) -> _Run:
        """The statements that are not classical, each with its names. Returns what broke them off."""
        for statement in statements:
            self.count()
            self.line = statement.span.start_line if statement.span else self.line
            if isinstance(statement, ast.ReturnStatement) and statement.expression:
                self._returned = value_of(statement.expression, scope)
            if isinstance(statement, _Jump):
                return statement
            if jump := (yield from self._run(statement, scope)):
                return jump
        return None

    def inside(self, subroutine: ast.SubroutineDefinition, call: ast.FunctionCall, caller: Scope) -> Scope:
        """The names in a subroutine's body, but for its qubits."""
        if len(call.arguments) != len(subroutine.arguments):
            raise ValueError(f"{call.name.name} takes {len(subroutine.arguments)} argument(s)")
        scope = Scope({}, caller.maps[-1])
        for argument, node in zip(subroutine.arguments, call.arguments, strict=True):
            if not isinstance(argument, ast.ClassicalArgument):
                continue
            name, kind = argument.name.name, argument.type
            if isinstance(kind, ast.ArrayReferenceType):
                scope.declare(name, value_of(node, caller))
            else:
                scope.declare(name, converted(value_of(node, caller, is_whole(kind)), kind, scope), kind)
        return scope

    def _result(self, subroutine: ast.SubroutineDefinition, call: ast.FunctionCall, caller: Scope) -> Value:
        line, scope = self.line, self.inside(subroutine, call, caller)
        if next(self.unrolled(subroutine.body, scope), None) or subroutine.return_type is None:
            raise ValueError(f"{call.name.name} stands in an expression, so it can only compute a value")
        value, self._returned, self.line = self._returned, None, line
        self.count(_size(value))
        return converted(value, subroutine.return_type, scope)

    def _run(self, statement: ast.QASMNode, scope: Scope) -> _Run:
        match statement:
            case ast.ForInLoop(kind, ast.Identifier(name), values, body):
                rounds = ({name: converted(each, kind, scope)} for each in self._values(values, kind, scope))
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
                scope.declare_constant(statement)
            case ast.SubroutineDefinition(ast.Identifier(name)):
                scope.declare(name, Subroutine(statement, partial(self._result, statement)))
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
            if jump and not isinstance(jump, ast.ContinueStatement):
                return None if isinstance(jump, ast.BreakStatement) else jump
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
        value = converted(value_of(start, scope, is_whole(kind)), kind, scope)
        if isinstance(value, list) and len(value) != shape[0]:
            raise ValueError(f"an array of {shape[0]} is given {len(value)} values")
        self.count(_size(value))
        return value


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
