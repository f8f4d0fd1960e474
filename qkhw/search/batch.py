"""How a search talks to whoever scores its candidates: it yields a batch and is sent the scores."""

from collections.abc import Generator, Sequence
from typing import NamedTuple, TypeVar

from qkhw.search.candidate import Candidate
from qkhw.search.score import Score

Result = TypeVar("Result")


class Batch(NamedTuple):
    # The layer or generation that the candidates belong to, and the last one that the search may reach.
    step: int
    last_step: int
    candidates: Sequence[Candidate]
    # Score them anew even if they were scored before.
    afresh: bool = False
    # They are only to be compared, and do not become finalists by it. Nor do trials.
    is_a_check: bool = False


Asking = Generator[Batch, list[Score], Result]
