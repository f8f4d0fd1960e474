"""How much of a backend's limits a job takes, once twirling has expanded it."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from qkhw.backends.interface import Limits, Pub
from qkhw.devices import Program, twirling_frames

# In IBM's weights: starting and measuring a qubit; a two-qubit gate; a turn of three rz and two sx.
_ENDS, _ENTANGLER, _TURN = 60, 5, 7


class Load(NamedTuple):
    """Each field but `circuits` has a limit of the same name."""

    executions: int = 0
    bits: int = 0
    parameters: int = 0
    instructions: int = 0
    rows: int = 0
    circuits: int = 0

    def plus(self, other: "Load", times: int = 1) -> "Load":
        return Load(*(mine + times * theirs for mine, theirs in zip(self, other, strict=True)))

    def shares(self, limits: Limits) -> dict[str, float]:
        return {name: getattr(self, name) / getattr(limits, name) for name in self._fields[:-1]}


@lru_cache(maxsize=256)
def row_load(program: Program, tiles: int, fold: int, shots: int, twirled: bool) -> Load:
    circuits, work = twirling_frames(shots) if twirled else 1, Counter[int]()
    for gate in (gate for section in program.sections for gate in section.circuit.gates):
        for qubit in gate.qubits:
            work[qubit] += _TURN if len(gate.qubits) == 1 else fold * (_ENTANGLER + _TURN * twirled) + _TURN
    busiest_qubit = _ENDS + max(work.values(), default=0)
    parameters = tiles * sum(len(section.angles) for section in program.sections)
    return Load(shots, shots * tiles * program.width, parameters, circuits * busiest_qubit, 1, circuits)


def job_load(pubs: Sequence[Pub], shots: int) -> Load:
    load, twirled = Load(), any(pub.twirled for pub in pubs)
    for pub in pubs:
        load = load.plus(row_load(pub.program, len(pub.tiles), pub.fold, shots, twirled), len(pub.rows))
    return load
