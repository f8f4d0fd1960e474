"""Which of a circuit's parameters take features, which are weights to be trained, and in what order."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from qkhw import limits
from qkhw.errors import InputError

NO_PARAMETERS = "the circuit has no parameters; a feature map needs one for each feature"
# θ[3] as Qiskit has it, _θ_3_ as it writes that in OpenQASM, or θ3 and θ_3 as people do.
_OF_A_VECTOR = re.compile(r"_*(.+?)(?:\[\d+\]|_?\d+_*)")
_NAMES_SHOWN = 8


def natural_order(name: str) -> list[int | str]:
    return [int(part) if position % 2 else part for position, part in enumerate(re.split(r"(\d+)", name))]


def features_and_weights(names: Collection[str], trainable: Sequence[str]) -> tuple[list[str], list[str]]:
    """Both in natural order. Each of `trainable` names one parameter, or else a whole vector of them."""
    if not names:
        raise InputError(NO_PARAMETERS)
    in_order, weights = sorted(names, key=natural_order), set()
    for wanted in trainable:
        found = [name for name in in_order if name == wanted] or [
            name for name in in_order if _spelled(wanted) in (_spelled(name), _spelled(_vector(name)))
        ]
        if not found:
            groups = list(dict.fromkeys(map(_vector, in_order)))
            shown = ", ".join(groups[:_NAMES_SHOWN]) + ", ..." * (len(groups) > _NAMES_SHOWN)
            raise InputError(f"the circuit has no parameter {wanted!r} to train; it has {shown}")
        weights.update(found)
    if len(weights) == len(in_order):
        raise InputError("every parameter of the circuit is trainable, so none is left to take a feature")
    limits.WEIGHTS.check(len(weights), "The circuit")
    return [name for name in in_order if name not in weights], [name for name in in_order if name in weights]


def _vector(name: str) -> str:
    return match[1] if (match := _OF_A_VECTOR.fullmatch(name)) else name


def _spelled(name: str) -> str:
    """With theta for θ, which is hard to type, and θ[3] the same as OpenQASM's _θ_3_."""
    letters = (
        unicodedata.name(letter, "").partition("GREEK SMALL LETTER ")[2].lower() or letter for letter in name
    )
    return re.sub(r"[][_]", "", "".join(letters))
