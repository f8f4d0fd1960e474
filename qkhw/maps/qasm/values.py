"""What a program's expressions come to."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from openqasm3 import ast

from qkhw import limits
from qkhw.maps.angle import Angle
from qkhw.maps.qasm.operations import Bits, Scalar, built_in, combined, number


class Subroutine(NamedTuple):
    definition: ast.SubroutineDefinition
    value: Callable[[ast.FunctionCall, Any], Any]  # of a call, among the caller's names


# An array is a list. None is a variable that has no value yet, or a measured bit.
Value = Scalar | list[Any] | Subroutine | None
Names = Mapping[str, Value]
Item = TypeVar("Item")

_CONSTANTS = {"pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau, "euler": math.e, "ℇ": math.e}


def angle_of(node: ast.Expression, names: Names) -> Angle:
    value = _scalar(value_of(node, names))
    return Angle.constant(value) if isinstance(value, int) else value


def number_of(node: ast.Expression, names: Names, rounds: bool = True) -> float:
    return number(_scalar(value_of(node, names, rounds)))


def whole_number_of(node: ast.Expression, names: Names) -> int:
    if not (value := number_of(node, names)).is_integer():
        raise ValueError(f"{value} stands where a whole number should")
    return int(value)


def value_of(node: ast.QASMNode, names: Names, rounds: bool = False) -> Value:
    """Unless it `rounds`, as in an index, a division of whole numbers must leave no remainder."""

    def scalar(part: ast.QASMNode) -> Scalar:
        return _scalar(value_of(part, names, rounds))

    match node:
        case ast.IntegerLiteral(value) | ast.BooleanLiteral(value):
            return int(value)
        case ast.BitstringLiteral(value, width):
            return Bits.of(value, width)
        case ast.FloatLiteral(value):
            return Angle.constant(value)
        case ast.ArrayLiteral(values) | ast.DiscreteSet(values):
            return [value_of(each, names, rounds) for each in values]
        case ast.Identifier(name) if name in names:
            return names[name]
        case ast.Identifier(name) if name in _CONSTANTS:
            return Angle.constant(_CONSTANTS[name])
        case ast.Identifier(name):
            raise ValueError(f"{name} is not declared as an input or a constant")
        case ast.IndexExpression(array, index):
            return indexed(_array(value_of(array, names, rounds)), index, names, "an array", "element")
        case ast.SizeOf(target, axis):
            sized = _array(value_of(target, names))
            for _ in range(0 if axis is None else whole_number_of(axis, names)):
                sized = _array(sized[0])
            return len(sized)
        case ast.Cast(kind, argument):
            return converted(value_of(argument, names, rounds or is_whole(kind)), kind, names)
        case ast.UnaryExpression(operator, operand) if operator.name == "-":
            return -scalar(operand)
        case ast.UnaryExpression(operator, operand) if operator.name == "!":
            return int(not number(scalar(operand)))
        case ast.BinaryExpression(operator, left, right) if operator.name in ("&&", "||"):
            decide = all if operator.name == "&&" else any
            return int(decide(number(scalar(each)) for each in (left, right)))
        case ast.BinaryExpression(operator, left, right):
            return combined(operator.name, scalar(left), scalar(right), rounds)
        case ast.FunctionCall(ast.Identifier(name), _) if isinstance(
            subroutine := names.get(name), Subroutine
        ):
            return subroutine.value(node, names)
        case ast.FunctionCall(ast.Identifier(name), arguments):
            return built_in(name, [scalar(each) for each in arguments], rounds)
    raise ValueError("it has an expression that qkhw cannot evaluate")


def shape_of(kind: ast.ClassicalType, names: Names) -> list[int]:
    """Empty for a single number."""
    shape = [whole_number_of(each, names) for each in getattr(kind, "dimensions", ())]
    if min(shape, default=1) < 1 or math.prod(shape) > limits.TABLE_COLUMNS.most:
        raise ValueError(f"an array holds 1 to {limits.TABLE_COLUMNS.most:,} numbers")
    return shape


def nested(values: Sequence[Value], shape: Sequence[int]) -> Value:
    """With the last index running fastest."""
    if not shape:
        return values[0]
    size = len(values) // shape[0]
    return [nested(values[at : at + size], shape[1:]) for at in range(0, len(values), size)]


def is_whole(kind: ast.ClassicalType) -> bool:
    if isinstance(kind, ast.ArrayType):
        return is_whole(kind.base_type)
    return isinstance(kind, ast.IntType | ast.UintType | ast.BoolType | ast.BitType)


def converted(value: Value, kind: ast.ClassicalType, names: Names) -> Value:
    """As a variable of that type holds it. Every float has 64 bits here."""
    if isinstance(kind, ast.ArrayType):
        return [
            converted(each, kind if isinstance(each, list) else kind.base_type, names)
            for each in _array(value)
        ]
    scalar = _scalar(value)
    match kind:
        case ast.BoolType():
            return int(bool(number(scalar)))
        case ast.UintType() if number(scalar) < 0:
            raise ValueError(f"a uint cannot hold {number(scalar):g}")
        case ast.UintType(size) | ast.BitType(size) if size is not None:
            return Bits.of(
                scalar if isinstance(scalar, int) else int(number(scalar)), whole_number_of(size, names)
            )
        case ast.IntType() | ast.UintType():
            return scalar if isinstance(scalar, int) else int(number(scalar))
        case ast.AngleType() if isinstance(scalar, int) or not scalar.features:
            return Angle.constant(number(scalar) % math.tau)
        case ast.FloatType() | ast.AngleType():
            return Angle() + scalar
    raise ValueError("qkhw computes only with int, uint, bool, float and angle, and arrays of them")


def indexed(items: list[Item], index: object, names: Names, whole: str, part: str) -> Item | list[Item]:
    """One of a register's qubits or an array's elements, or several. The last two name them in an error."""
    match index:
        case ast.DiscreteSet(values):
            return [items[position(each, len(items), names, whole, part)] for each in values]
        case [ast.RangeDefinition(start, end, step)]:
            stride = stride_of(step, names)
            ends = (0, len(items) - 1) if stride > 0 else (len(items) - 1, 0)
            first, last = (
                usual if node is None else position(node, len(items), names, whole, part)
                for node, usual in zip((start, end), ends, strict=True)
            )
            return [items[at] for at in inclusive(first, last, stride)]
        case [ast.Expression() as first, *rest]:
            found = items[position(first, len(items), names, whole, part)]
            if not rest:
                return found
            if isinstance(found, list):
                return indexed(found, rest, names, whole, part)
    raise ValueError(f"{whole} cannot take these indices")


def position(node: ast.Expression, length: int, names: Names, whole: str, part: str) -> int:
    if not -length <= (at := whole_number_of(node, names)) < length:
        raise ValueError(f"{whole} of {length} has no {part} {at}")
    return at % length


def stride_of(step: ast.Expression | None, names: Names) -> int:
    if not (stride := 1 if step is None else whole_number_of(step, names)):
        raise ValueError("a range cannot have the step 0")
    return stride


def inclusive(first: int, last: int, stride: int) -> Sequence[int]:
    """The language's ranges include their end."""
    return range(first, last + (1 if stride > 0 else -1), stride)


def _scalar(value: Value) -> Scalar:
    if value is None:
        raise ValueError(
            "a feature map must be unitary, so it cannot use a bit or a variable that is not set"
        )
    if isinstance(value, list | Subroutine):
        raise ValueError("an array or a subroutine stands where a number should")
    return value


def _array(value: Value) -> list[Any]:
    if isinstance(value, Bits):
        return [value >> at & 1 for at in range(value.width)]
    if not isinstance(value, list):
        _scalar(value)
        raise ValueError("a number stands where an array should")
    return value
