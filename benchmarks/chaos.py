"""Kill searches with SIGKILL at random moments, resume them, and let the IBM stand-in's ledger judge.

Half the kills come after a random time. The others come while the service holds back its answer to a
random submission, result or bill, which are the moments at which a job could be lost or bought twice.
"""

import argparse
import contextlib
import os
import random
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from typing import Any
from unittest import mock

from tests.ibm.commands import SEARCH, Child, qkhw_json, write_table
from tests.ibm.guard import loopback_only
from tests.ibm.standin import StandIn

FAILURES = ("jobs lost", "jobs bought twice", "caps exceeded", "books that differ", "results that differ")
_CAP_SECONDS = 30
_FAULT_RATE, _FAILED_JOB_RATE = 0.1, 0.1
_LONGEST_LIFE_SECONDS = 4.0
_CRITICAL_ROUTES = ("submit", "results", "metrics")
_MOST_PAUSES = 20


def run_chaos(kills: int, faults: bool, seed: int) -> Counter[str]:
    """Searches on one table after another, until so many processes have been killed."""
    rng, tally = random.Random(seed), Counter[str]()
    while tally["kills"] < kills:
        table = rng.randrange(2**32)
        with _fresh_service(table) as standin:
            if faults:
                _switch_faults_on(standin, rng)
            result = _run_to_the_end(standin, rng, kills - tally["kills"], tally)
        tally.update(_audit(standin, result))
        if not faults:
            with _fresh_service(table) as calm:
                expected = _run_to_the_end(calm, rng, 0, Counter())
            tally["results that differ"] += _outcome(standin, result) != _outcome(calm, expected)
    return tally


@contextlib.contextmanager
def _fresh_service(table: int) -> Iterator[StandIn]:
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        StandIn() as standin,
        mock.patch.dict(os.environ, standin.environment, QKHW_STORE="store"),
    ):
        write_table(seed=table)
        yield standin


def _switch_faults_on(standin: StandIn, rng: random.Random) -> None:
    standin.troubles.at_random(_FAULT_RATE, rng.random())
    standin.listing_delay, standin.ledger.queue_seconds = 0.3, 0.2
    failure = (1010, "Temporary fault.")
    standin.ledger.failures.extend(failure if rng.random() < _FAILED_JOB_RATE else None for _ in range(50))


def _run_to_the_end(standin: StandIn, rng: random.Random, kills: int, tally: Counter[str]) -> dict[str, Any]:
    pauses = 0
    while True:
        runs = qkhw_json("status")["runs"]
        if runs and runs[0]["state"] == "done":
            (result,) = runs
            return result
        child = Child(*(["resume"] if runs else ["run", *SEARCH, "--budget", f"{_CAP_SECONDS}s"]))
        if kills:
            _kill_at_random(child, standin, rng)
        status = child.wait()
        standin.catch_up()  # the shortened waits do not allow for a service that is starved of CPU
        kills -= status == -9
        pauses += status == 3
        tally.update({"kills": int(status == -9), "pauses": int(status == 3)})
        if status not in (0, 3, -9) or pauses > _MOST_PAUSES:
            raise RuntimeError(f"the run cannot go on (exit status {status}):\n{child.output}")


def _kill_at_random(child: Child, standin: StandIn, rng: random.Random) -> None:
    if rng.random() < 0.5:
        child.wait(rng.uniform(0, _LONGEST_LIFE_SECONDS))
        child.process.kill()
        return
    requests_left, reached, killed = rng.randint(1, 4), threading.Event(), threading.Event()

    def hold_back(route: str) -> None:
        nonlocal requests_left
        requests_left -= route in _CRITICAL_ROUTES
        if requests_left <= 0:
            reached.set()
            killed.wait()

    standin.before_answer = hold_back
    while not reached.wait(0.01) and child.process.is_alive():
        pass
    child.process.kill()
    child.wait()
    killed.set()


def _audit(standin: StandIn, result: dict[str, Any]) -> dict[str, int]:
    ledger, usage = standin.ledger, result["usage"]
    books_agree = (
        usage["executions"] == ledger.executions and abs(usage["qpu_seconds"] - ledger.billed) < 0.05
    )
    return {
        "runs finished": 1,
        "service faults": len(standin.troubles.caused) + sum(job.status == "Failed" for job in ledger.jobs),
        "jobs accepted": len(ledger.jobs),
        "jobs lost": len(ledger.lost),
        "jobs bought twice": len(ledger.bought_twice),
        "caps exceeded": int(ledger.billed > _CAP_SECONDS),
        "books that differ": int(not books_agree),
    }


def _outcome(standin: StandIn, result: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """Every job's contents and the whole result, less what names the run."""
    kept = {key: value for key, value in result.items() if key not in ("run_id", "created")}
    return sorted(job.program.digest for job in standin.ledger.jobs), kept


def main(kills: int = 200, seed: int = 0) -> None:
    """So many kills with service faults on, then half as many without."""
    loopback_only.install()
    failed = False
    for title, count, faults in (("With service faults", kills, True), ("Without", kills // 2, False)):
        tally = run_chaos(count, faults, seed)
        print(title, *(f"  {name:20} {number}" for name, number in tally.items()), sep="\n", flush=True)
        failed |= any(tally[name] for name in FAILURES)
    if failed:
        raise SystemExit(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
