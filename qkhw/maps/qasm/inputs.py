"""Which feature each of a program's inputs takes."""

from collections.abc import Sequence
from contextlib import suppress
from math import prod

from openqasm3 import ast

from qkhw import limits
from qkhw.maps.angle import Angle
from qkhw.maps.parameters import features_and_weights
from qkhw.maps.qasm.flow import Flow
from qkhw.maps.qasm.scope import Scope
from qkhw.maps.qasm.values import nested, shape_of


def input_scope(
    statements: Sequence[ast.QASMNode], trainable: Sequence[str], flow: Flow
) -> tuple[Scope, int, list[str]]:
    """The inputs' values, how many numbers they hold, and the names of those that are weights."""
    constants, shapes, numbers = Scope(), dict[str, list[int]](), dict[str, list[str]]()
    for statement in statements:
        flow.line = statement.span.start_line if statement.span else flow.line
        match statement:
            case ast.ConstantDeclaration():  # it may be the size of an array
                with suppress(ValueError):  # or that of an input, which the reader will know
                    constants.declare_constant(statement)
            case ast.IODeclaration(ast.IOKeyword.input, kind, ast.Identifier(name)):
                if not isinstance(getattr(kind, "base_type", kind), ast.FloatType | ast.AngleType):
                    raise ValueError("an input must be a float, an angle or an array of them")
                shape = shapes[name] = shape_of(kind, constants)
                flow.count(prod(shape))
                numbers[name] = [f"{name}[{at}]" for at in range(prod(shape))] if shape else [name]
    every = [each for names in numbers.values() for each in names]
    limits.TABLE_COLUMNS.check(len(every) - limits.WEIGHTS.most, "The circuit")
    features, weights = features_and_weights(every, trainable)
    angles = {name: Angle.feature(at) for at, name in enumerate(features + weights)}
    values = {name: nested([angles[each] for each in numbers[name]], shapes[name]) for name in numbers}
    return Scope(values), len(every), weights
