"""Where trials are done: on this machine's cores, or on a Dask cluster."""

import tempfile
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from joblib import Parallel, delayed, parallel_config

from qkhw.errors import InputError, QkhwError
from qkhw.studies.trials import Json, Trial, perform

Results = Generator[tuple[str, Json], None, None]
# Given trials by key, yields each key with its result as soon as that is ready.
Workers = Callable[[Mapping[str, Trial]], Results]

_SECONDS_TO_CONNECT = 10


@contextmanager
def local_workers(count: int | None = None) -> Iterator[Workers]:
    """One process for each core, unless `count` says otherwise."""
    # Removed from here, since a worker that is stopped halfway cannot clear up after itself.
    with tempfile.TemporaryDirectory(prefix="qkhw-study-", ignore_cleanup_errors=True) as scratch:

        def work(trials: Mapping[str, Trial]) -> Results:
            with parallel_config("loky", inner_max_num_threads=1):
                pool = Parallel(count or -1, return_as="generator_unordered", batch_size=1, max_nbytes=None)
            return pool(delayed(perform)(key, trial, scratch) for key, trial in trials.items())

        yield work


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--cluster needs Dask; install it with: pip install 'qkhw[cluster]'") from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        _check_versions(client)
        yield partial(_on_cluster, client)


def _check_versions(client: Any) -> None:
    own = version("qkhw")
    try:
        found = set(client.run(version, "qkhw").values())
    except PackageNotFoundError:
        found = {"none"}
    if others := sorted(found - {own}):
        raise InputError(f"every worker of the cluster needs qkhw {own}, but one has {others[0]}")


def _on_cluster(client: Any, trials: Mapping[str, Trial]) -> Results:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker, as_completed

    # Bound beforehand, so that Dask does not search the trial's tuples for work of its own.
    futures = [
        client.submit(partial(perform, key, trial), key=f"qkhw-{key}") for key, trial in trials.items()
    ]
    try:
        for future in as_completed(futures, loop=client.loop):
            yield future.result()
    except (KilledWorker, CancelledError) as error:
        raise QkhwError(
            f"the cluster lost a cell ({type(error).__name__}); repeat the command to go on"
        ) from error
