"""Ways for one request to go wrong, on cue or at random."""

import random
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from typing import NamedTuple


class Trouble(NamedTuple):
    status: int | None = None  # answer with this
    code: int = 0  # IBM's own code in that answer
    retry_after: int | None = None
    drop: bool = False  # close the connection without an answer
    hang: bool = False  # never answer
    served: bool = False  # do what was asked before going wrong
    copies: int = 0  # accept a job this many more times, as a repeating client or proxy would
    delayed_until: Callable[[], object] | None = None  # the request arrives when this returns


_READS = [Trouble(500), Trouble(502), Trouble(503), Trouble(429), Trouble(drop=True)]
RANDOM_TROUBLES = {
    "submit": [
        *_READS,
        Trouble(500, served=True),
        Trouble(502, served=True),
        Trouble(drop=True, served=True),
    ],
    "results": [*_READS, Trouble(204)],
    **dict.fromkeys(("poll", "list", "metrics", "usage", "cancel", "status"), _READS),
}


class Troubles:
    def __init__(self):
        self._lock = threading.Lock()
        self._cued = defaultdict(deque)
        self._rate, self._random = 0.0, random.Random(0)
        self.caused = []  # (route, trouble)

    def cue(self, route, trouble, times=1, after=0):
        """Lets `after` requests to the route pass and spoils the next `times`."""
        self._cued[route].extend([None] * after + [trouble] * times)

    def at_random(self, rate, seed):
        self._rate, self._random = rate, random.Random(seed)

    def clear(self):
        with self._lock:
            self._cued.clear()
            self._rate = 0.0

    def next_for(self, route):
        with self._lock:
            trouble = None
            if self._cued[route]:
                trouble = self._cued[route].popleft()
            elif route in RANDOM_TROUBLES and self._random.random() < self._rate:
                trouble = self._random.choice(RANDOM_TROUBLES[route])
            if trouble:
                self.caused.append((route, trouble))
            return trouble or Trouble(served=True)
