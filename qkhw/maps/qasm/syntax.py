"""From a program's text to its tree."""

from itertools import pairwise

from antlr4 import CommonTokenStream, InputStream, Token
from antlr4.atn.PredictionMode import PredictionMode
from antlr4.error.ErrorListener import ErrorListener
from openqasm3 import ast, parser


class _Strict(ErrorListener):
    def syntaxError(self, _reader: object, _symbol: object, line: int, column: int, *_: object) -> None:
        raise ValueError(f"its syntax is wrong on line {line}, near character {column + 1}")


def parsed(text: str) -> ast.Program:
    """As `openqasm3.parse`, but in a mode of prediction that is ten times as fast, and with line numbers."""
    if (version := parser.parse_version(text)) and version[0] != 3:
        raise ValueError(f"it is OpenQASM {version[0]}, which has no inputs to take the features")
    lexer = parser.qasm3Lexer(InputStream(text))
    reader = parser.qasm3Parser(stream := CommonTokenStream(lexer))
    reader._interp.predictionMode = PredictionMode.SLL
    for stage in (lexer, reader):
        stage.removeErrorListeners()
        stage.addErrorListener(_Strict())
    stream.fill()
    _mark_calls_of_pow(stream.tokens)
    return parser.QASMNodeVisitor().visitProgram(reader.program())


def _mark_calls_of_pow(tokens: list[Token]) -> None:
    """The language has a function pow(a, b), but its grammar knows only the modifier pow(k)."""
    openers: list[Token] = []  # what stands before each bracket that is still open
    for before, token in pairwise(tokens):
        if token.text in ("(", "["):
            openers.append(before)
        elif token.text in (")", "]") and openers:
            openers.pop()
        elif token.text == "," and openers and openers[-1].text == "pow":
            openers[-1].type = parser.qasm3Lexer.Identifier
