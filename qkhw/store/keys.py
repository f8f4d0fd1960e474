"""The keys under which counts are cached. They are frozen: any change here orphans what users have paid for.

Each is a hash of text that is written out below, letter for letter. None depends on shots, on mitigation,
or on what a class or a field is called.
"""

import hashlib
from functools import lru_cache

import numpy as np

from qkhw.devices import Program, Section, Summary
from qkhw.maps import Gate
from qkhw.maps.angle import spelled, spelled_tuple


def description(program: Program) -> str:
    """The program whatever its slots hold."""
    first = program.sections[0]
    if program.undoes_itself and first.is_open_ended and program.summary is Summary.LONE_ONES:
        return _gates(first)  # the only kind that format 1 had, which it named by its first half
    sections = (
        _gates(each) + " inverted" * each.is_inverted + " open-ended" * each.is_open_ended
        for each in program.sections
    )
    return f"{program.summary.value} of {program.width} qubits after {' then '.join(sections)}"


def series_key(backend: str, program: Program, fold: int, experiment: str) -> str:
    """Equal for counts that may be pooled, given equal inputs. `backend` is its identity."""
    return f"{backend}|{_digest(program)}|{fold}|{experiment}"


def input_ids(series: str, angles: np.ndarray) -> np.ndarray:
    """A 64-bit id for each row of angles, which covers the series too."""
    salt, rows = series.encode(), np.asarray(angles, dtype="<f8")
    digests = (hashlib.blake2b(salt + row.tobytes(), digest_size=8).digest() for row in rows)
    return np.frombuffer(b"".join(digests), dtype="<i8")


@lru_cache(maxsize=256)
def _digest(program: Program) -> str:
    return hashlib.blake2b(description(program).encode(), digest_size=16).hexdigest()


def _gates(section: Section) -> str:
    return f"[{', '.join(map(_gate, section.circuit.gates))}]"


def _gate(gate: Gate) -> str:
    qubits = spelled_tuple([str(qubit) for qubit in gate.qubits])
    if gate.depends_on_data:
        return f"('{gate.name}', {qubits})"
    angle = "None" if gate.angle is None else spelled(gate.angle)
    return f"Gate(name='{gate.name}', qubits={qubits}, angle={angle})"
