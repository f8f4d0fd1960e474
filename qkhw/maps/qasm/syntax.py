"""From a program's text to its tree, and from the tree's expressions to angles."""

import math
from collections.abc import Mapping

from antlr4 import CommonTokenStream, InputStream
from antlr4.atn.PredictionMode import PredictionMode
from antlr4.error.ErrorListener import ErrorListener
from openqasm3 import ast, parser

from qkhw.maps.angle import FUNCTIONS, Angle
from qkhw.maps.expressions import CALL_NAMES, OPERATORS

_CONSTANTS = {"pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau, "euler": math.e, "ℇ": math.e}


class _Strict(ErrorListener):
    def syntaxError(self, _reader: object, _symbol: object, line: int, column: int, *_: object) -> None:
        raise ValueError(f"its syntax is wrong on line {line}, near character {column + 1}")


def parsed(text: str) -> ast.Program:
    """As `openqasm3.parse`, but in a mode of prediction that is ten times as fast, and with line numbers."""
    if (version := parser.parse_version(text)) and version[0] != 3:
        raise ValueError(f"it is OpenQASM {version[0]}, which has no inputs to take the features")
    lexer = parser.qasm3Lexer(InputStream(text))
    reader = parser.qasm3Parser(CommonTokenStream(lexer))
    reader._interp.predictionMode = PredictionMode.SLL
    for stage in (lexer, reader):
        stage.removeErrorListeners()
        stage.addErrorListener(_Strict())
    return parser.QASMNodeVisitor().visitProgram(reader.program())


def angle_of(node: ast.Expression, names: Mapping[str, Angle]) -> Angle:
    value = _value(node, names)
    return Angle.constant(value) if isinstance(value, int) else value


def number_of(node: ast.Expression, names: Mapping[str, Angle]) -> float:
    angle = angle_of(node, names)
    if angle.features:
        raise ValueError("only an angle may depend on an input")
    return angle.evaluate(())


def whole_number_of(node: ast.Expression, names: Mapping[str, Angle]) -> int:
    if not (value := number_of(node, names)).is_integer():
        raise ValueError(f"{value} stands where a whole number should")
    return int(value)


def _value(node: ast.Expression, names: Mapping[str, Angle]) -> Angle | int:
    """Whole numbers are kept apart, since the language divides them in its own way."""
    match node:
        case ast.IntegerLiteral(value):
            return value
        case ast.FloatLiteral(value):
            return Angle.constant(value)
        case ast.Identifier(name) if name in names:
            return names[name]
        case ast.Identifier(name) if name in _CONSTANTS:
            return Angle.constant(_CONSTANTS[name])
        case ast.Identifier(name):
            raise ValueError(f"{name} is not declared as an input")
        case ast.UnaryExpression(operator, operand) if operator.name == "-":
            return -_value(operand, names)
        case ast.BinaryExpression(operator, left, right) if operator.name in OPERATORS:
            return _combined(operator.name, _value(left, names), _value(right, names))
        case ast.BinaryExpression(operator) if operator.name == "^":
            raise ValueError("^ is no power in OpenQASM 3, which writes **")
        case ast.FunctionCall(ast.Identifier(name), [argument]) if CALL_NAMES.get(name) in FUNCTIONS:
            return Angle.call(CALL_NAMES[name], angle_of(argument, names))
    raise ValueError("it has an expression that qkhw cannot evaluate")


def _combined(operator: str, left: Angle | int, right: Angle | int) -> Angle | int:
    result = OPERATORS[operator](Angle() + left, Angle() + right)
    if not (isinstance(left, int) and isinstance(right, int)):
        return result
    if not (value := result.evaluate(())).is_integer():
        # The language would drop the remainder, which hardly anyone who writes it in an angle means.
        raise ValueError(f"OpenQASM rounds {left}{operator}{right} down; write {left}.0{operator}{right}")
    return int(value)
