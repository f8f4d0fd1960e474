"""Writing to the store from the event loop, which must go on while another process holds the lock."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, TypeVar

from qkhw.store import PATIENCE, SECONDS_BETWEEN_TRIES, Store, StoreBusy

T = TypeVar("T")


async def written(store: Store, change: Callable[..., T], *arguments: Any) -> T:
    """The result of `change`, made in one transaction."""
    give_up = time.monotonic() + PATIENCE
    while True:
        try:
            with store.transaction(patience=0):
                return change(*arguments)
        except StoreBusy:
            if time.monotonic() > give_up:
                raise
        await asyncio.sleep(SECONDS_BETWEEN_TRIES)
