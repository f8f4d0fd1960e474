"""OpenQASM's operators and built-in functions."""

import operator
from collections.abc import Callable, Sequence

from qkhw.maps.angle import Angle
from qkhw.maps.expressions import CALL_NAMES, OPERATORS, called

Scalar = Angle | int  # whole numbers are kept apart, since the language divides them in its own way

_BITS = 64
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ON_WHOLE_NUMBERS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "%": operator.mod,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    ">>": operator.rshift,
    # Beyond the bits of a number these overflow anyway, and would take long to.
    "<<": lambda a, b: a << min(b, _BITS + 1),
    "**": lambda a, b: a ** (b if abs(a) < 2 else min(b, _BITS + 1)),
    "/": lambda a, b: abs(a) // abs(b) * (1 if a * b > 0 else -1),
}


class Bits(int):
    """A whole number of a declared width, within which it can be rotated."""

    width: int

    @classmethod
    def of(cls, value: int, width: int) -> "Bits":
        if not (0 < width <= _BITS and 0 <= value < 2**width):
            raise ValueError(f"{value} does not fit {width} bits, of which there can be up to {_BITS}")
        bits = cls(value)
        bits.width = width
        return bits

    def rotated(self, left: int) -> "Bits":
        shifted = self << left % self.width
        return Bits.of((shifted | shifted >> self.width) % 2**self.width, self.width)


def number(value: Scalar) -> float:
    if isinstance(value, int):
        return float(value)
    if value.features:
        raise ValueError("only an angle may depend on an input")
    return value.evaluate(())


def combined(symbol: str, left: Scalar, right: Scalar, rounds: bool = False) -> Scalar:
    if symbol in _COMPARISONS:
        return int(_COMPARISONS[symbol](number(left), number(right)))
    if symbol in ("/", "%") and not right:
        raise ValueError("it divides by zero")
    if isinstance(left, int) and isinstance(right, int):
        return _of_whole_numbers(symbol, left, right, rounds)
    a, b = Angle() + left, Angle() + right
    if symbol == "%":
        if not (a.features or b.features):
            return Angle.constant(number(a) % number(b))
        return OPERATORS["-"](a, OPERATORS["*"](b, called("floor", OPERATORS["/"](a, b))))
    if symbol not in OPERATORS:
        advice = "is no power in OpenQASM 3, which writes **" if symbol == "^" else "takes whole numbers"
        raise ValueError(f"{symbol} {advice}")
    return OPERATORS[symbol](a, b)


def built_in(name: str, arguments: Sequence[Scalar], rounds: bool) -> Scalar:
    match arguments:
        case [int(base), int(exponent)] if name == "pow" and exponent < 0:  # its form for floats
            return combined("**", Angle.constant(base), exponent)
        case [left, right] if name in ("pow", "mod"):
            return combined("**" if name == "pow" else "%", left, right, rounds)
        case [Bits() as word, int(distance)] if name in ("rotl", "rotr"):
            return word.rotated(distance if name == "rotl" else -distance)
        case [int(bits)] if name == "popcount" and bits >= 0:
            return bits.bit_count()
        case [value] if name == "sqrt":
            return combined("**", value, Angle.constant(0.5))
        case [value] if name == "floor":
            return called("floor", Angle() + value)
        case [value] if name == "ceiling":
            return -called("floor", Angle() - value)
        case [value] if name in ("real", "imag"):
            return Angle() + value if name == "real" else Angle()
        case [value] if name in CALL_NAMES:
            return called(CALL_NAMES[name], Angle() + value)
    raise ValueError(f"qkhw has no function {name} for these {len(arguments)} argument(s)")


def _of_whole_numbers(symbol: str, left: int, right: int, rounds: bool) -> int:
    if symbol == "^" and not rounds:
        raise ValueError("^ is no power in OpenQASM 3, which writes **")
    if (symbol == "/" and left % right and not rounds) or (symbol == "**" and right < 0):
        # The language would drop the remainder, which hardly anyone who writes it in an angle means.
        raise ValueError(f"OpenQASM rounds {left}{symbol}{right} down; write {left}.0{symbol}{right}")
    if (result := _ON_WHOLE_NUMBERS[symbol](left, right)).bit_length() > _BITS:
        raise ValueError(f"{left}{symbol}{right} overflows a whole number of {_BITS} bits")
    return result
