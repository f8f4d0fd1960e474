"""How many threads work. BLAS gets one: qkhw's products are small and many, so more would only wait."""

import os
import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

# For compiled loops. Beyond a few, threads only wait for the GIL.
THREADS = min(os.cpu_count() or 1, 4)


def one_blas_thread() -> AbstractContextManager[object]:
    return _controller(len(sys.modules)).limit(limits=1, user_api="blas")


@lru_cache(maxsize=1)
def _controller(modules: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, and only an import can bring another."""
    return ThreadpoolController()
