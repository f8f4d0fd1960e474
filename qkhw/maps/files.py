"""Feature maps in files."""

from collections.abc import Sequence
from pathlib import Path

from qiskit import qpy

from qkhw import limits
from qkhw.errors import InputError
from qkhw.maps.feature_map import FeatureMap
from qkhw.maps.qiskit_io import from_qiskit


def read_circuit(path: Path, trainable: Sequence[str] = ()) -> FeatureMap:
    """The map in a QPY file (its first circuit) or an OpenQASM 3 file."""
    is_qpy = path.suffix.lower() == ".qpy"
    (limits.QPY_MEGABYTES if is_qpy else limits.QASM_MEGABYTES).check(path.stat().st_size / 1e6, path.name)
    try:
        if is_qpy:
            with path.open("rb") as stream:
                return from_qiskit(qpy.load(stream)[0], trainable)
        from qkhw.maps.qasm import read_qasm

        return read_qasm(path.read_text(encoding="utf-8-sig"), trainable)
    except InputError:
        raise
    except Exception as error:  # the parsers share no error type
        reason = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"cannot read {path} as a QPY or OpenQASM 3 feature map: {reason}") from error
