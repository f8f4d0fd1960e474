"""Taking one recorded job to its end, from whatever state a crash left it in."""

import asyncio
import contextlib
import math
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from asyncio_throttle import Throttler

from qkhw.backends import Backend, BackendError, Counts, Fault, Job, Phase, Status, job_load
from qkhw.devices import POSSIBLE_CIRCUIT_SECONDS
from qkhw.scheduler.calibration_rows import block_counts, failed_qubits, job_pubs
from qkhw.scheduler.calls import ATTEMPTS, back_off, call, retried
from qkhw.scheduler.writing import written
from qkhw.store import JobRecord, Store
from qkhw.store.bits import Bits, packed
from qkhw.store.cache import Block, Cache

_LEAST_PAUSE = 0.02
_OPEN = (Phase.RUNNING, Phase.QUEUED)
# A job that reaches its time limit loses all its counts, so it gets room where the cap has any to give.
_ROOM_FACTOR, _ROOM_SECONDS = 1.5, 5
# A job cut off at its limit counts as half run, which doubles the next estimate.
_PART_RUN_AT_LIMIT = 0.5


class Dispatcher:
    """Any process may dispatch a job; a claim on its tag keeps it to one at a time."""

    def __init__(self, store: Store, backend: Backend) -> None:
        self._store, self._cache, self._backend, self._limits = store, Cache(store), backend, backend.limits
        self._dispatching: dict[str, asyncio.Task[None]] = {}
        self._sender = asyncio.Lock()  # first come, first sent, and the throttle has one waiter at most
        self._throttle = (
            Throttler(*self._limits.submissions) if self._limits.submissions else contextlib.nullcontext()
        )
        self._pause = max(self._limits.poll_interval, _LEAST_PAUSE)

    def dispatch(self, tag: str) -> "asyncio.Task[None]":
        """Ends when the job has. Raises BackendError if it failed here, or must be left for later."""
        if tag not in self._dispatching:
            self._dispatching[tag] = task = asyncio.create_task(self._dispatch(tag))
            task.add_done_callback(
                lambda _: (self._dispatching.pop(tag), task.cancelled() or task.exception())
            )
        return self._dispatching[tag]

    async def reconcile(self) -> None:
        """Replace estimates with the bills that have come in since."""
        for record in self._store.jobs.unbilled(self._backend.identity):
            if (billed := await self._bill(record, record.remote_ids)) is not None:
                await self._write(self._store.jobs.record_bill, record.tag, billed)

    async def _dispatch(self, tag: str) -> None:
        while self._store.jobs.get(tag).ended is None:
            with self._store.claim(f"job-{tag}") as claimed:
                if claimed:
                    return await self._advance(tag)
            await asyncio.sleep(self._pause)
        return None

    async def _advance(self, tag: str) -> None:
        attempts = 0
        while (record := self._store.jobs.get(tag)).ended is None:
            if record.state == "sent":
                try:
                    await self._collect(record)
                except BackendError as error:
                    await self._after_failed_collection(tag, error)
            elif record.state == "sending":
                await self._look_for(tag, may_have_arrived=True)
            elif record.abandoned:
                await self._write(self._store.jobs.end, tag, "failed", 0, 0, "cancelled")
            else:
                try:
                    await self._send(record)
                except BackendError as error:
                    attempts += 1
                    await self._after_failed_send(tag, error, attempts)

    async def _read(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return await retried(self._limits, function, *arguments)

    async def _write(self, change: Callable[..., Any], *arguments: Any) -> Any:
        return await written(self._store, change, *arguments)

    def _job(self, record: JobRecord) -> tuple[Job, list[Block]]:
        blocks = self._cache.of_job(record.tag)
        pubs = job_pubs([block.layout for block in blocks], record.shots)
        return Job(record.tag, pubs, record.shots, record.seed, int(record.time_limit), record.round), blocks

    async def _send(self, record: JobRecord) -> None:
        async with self._sender:
            while len(ahead := self._store.jobs.in_flight(self._backend.identity)) >= self._limits.in_flight:
                # They may belong to a process that is gone, and would then hold their places for ever.
                done, _ = await asyncio.wait([self.dispatch(job.tag) for job in ahead], timeout=self._pause)
                if len(done) == len(ahead) and all(task.exception() for task in done):
                    await done.pop()
                if not self._is_wanted(record.tag):
                    return
            if not self._is_wanted(record.tag):
                return
            async with self._throttle:
                job = self._job(record)[0]
                if not (time_limit := await self._write(self._start_sending, record, job)):
                    return
                remote_id = await call(
                    self._limits, self._backend.submit, replace(job, time_limit=time_limit)
                )
        await self._write(self._store.jobs.was_sent, record.tag, [remote_id])

    def _is_wanted(self, tag: str) -> bool:
        record = self._store.jobs.get(tag)
        return record.ended is None and not record.abandoned

    def _start_sending(self, record: JobRecord, job: Job) -> int | None:
        """The job's time limit, or None if it is not to be sent now."""
        has_place = len(self._store.jobs.in_flight(self._backend.identity)) < self._limits.in_flight
        time_limit = self._time_limit(record, job)
        return int(time_limit) if has_place and self._store.jobs.start_sending(job.tag, time_limit) else None

    def _time_limit(self, record: JobRecord, job: Job) -> float:
        """What is already held for the job, plus its part of whatever its payers' caps have to spare."""
        if not record.paid:
            return record.time_limit
        room = (
            _ROOM_FACTOR * record.estimate * self._store.ledger.pace(record.backend)
            + _ROOM_SECONDS
            + POSSIBLE_CIRCUIT_SECONDS * job_load(job.pubs, job.shots).circuits
            - record.time_limit
        )
        for account, unsent_seconds in self._store.jobs.payers(record.tag):
            balance = self._store.ledger.balance(account)
            if balance and balance.surely_left < -1e-6:
                # The cap was lowered, or something cost more than was held for it: plan this job afresh.
                self._store.jobs.end(record.tag, "failed", 0, 0, "no longer within the budget")
            if balance and balance.budget.unit == "seconds":
                room = min(room, balance.surely_left * record.estimate / unsent_seconds)
        return record.time_limit + max(math.floor(room), 0)

    async def _after_failed_send(self, tag: str, error: BackendError, attempts: int) -> None:
        # Even a plain refusal may have come after the client's own earlier try was accepted.
        if await self._look_for(tag, error.fault is Fault.UNCERTAIN, f"{error}; "):
            return
        if error.fault in (Fault.TOO_LARGE, Fault.OUTDATED, Fault.FATAL):
            await self._write(self._fail, self._store.jobs.get(tag), error.fault, 0, 0, str(error))
        if error.fault not in (Fault.PASSING, Fault.UNCERTAIN) or attempts >= ATTEMPTS:
            raise error
        await back_off(self._limits, attempts - 1)

    async def _after_failed_collection(self, tag: str, error: BackendError) -> None:
        """A job that the service does not know may be under another account, so only a cancel gives it up."""
        if error.fault is not Fault.UNKNOWN_JOB:
            raise error
        if not self._store.jobs.get(tag).abandoned:
            advice = f"go back to the account that sent the job, or {self._how_to_give_up(tag)}"
            if self._backend.description.foreign:
                advice = f"it is not sent again unless you {self._how_to_give_up(tag)}"
            raise BackendError(error.fault, f"{error}; {advice}")
        await self._write(self._store.jobs.end, tag, "failed", 1, None, "unknown to the service")

    def _how_to_give_up(self, tag: str) -> str:
        store = shlex.quote(str(self._store.folder))
        commands = (f"`qkhw cancel {run} --store {store}`" for run in self._store.jobs.runs(tag))
        return f"give it up with {' and '.join(commands)}"

    async def _look_for(self, tag: str, may_have_arrived: bool, cause: str = "") -> bool:
        """Settle whether a job that may have been sent was. One empty listing proves nothing."""
        give_up = time.monotonic() + self._limits.listing_delay * may_have_arrived
        description = self._backend.description
        while True:
            last_look = time.monotonic() >= give_up
            if remote_ids := await self._read(self._backend.find, tag):
                await self._write(self._store.jobs.was_sent, tag, remote_ids)
                return True
            if may_have_arrived and description.foreign and description.billed:
                raise BackendError(
                    Fault.FATAL,
                    f"{cause}a job may have reached the device, and is not sent again unless you "
                    + self._how_to_give_up(tag),
                )
            if last_look:
                await self._write(self._store.jobs.was_not_sent, tag)
                return False
            await asyncio.sleep(self._pause)

    async def _await_copies(self, record: JobRecord) -> dict[str, Status]:
        """Wait until every job with the tag has ended, cancelling all but the one furthest along.

        A copy may be listed at any time, as when a submission that was given up for lost arrives after all.
        So the tag is looked up at every poll at first, then now and again, and once more at the end.
        """
        statuses = dict.fromkeys(record.remote_ids, Status(Phase.QUEUED))
        delay = self._limits.listing_delay
        first_look = last_look = time.monotonic()
        while True:
            await self._poll_copies(record.tag, statuses)
            now, ended = time.monotonic(), not _in_phase(statuses, *_OPEN)
            early = now < first_look + delay
            if early or ended or now >= last_look + delay:
                last_look, listed = now, await self._read(self._backend.find, record.tag)
                if new := [remote_id for remote_id in listed if remote_id not in statuses]:
                    statuses |= dict.fromkeys(new, Status(Phase.QUEUED))
                    await self._write(self._store.jobs.was_sent, record.tag, list(statuses))
                    continue
            if ended and not early:
                return statuses
            await asyncio.sleep(self._pause)

    async def _poll_copies(self, tag: str, statuses: dict[str, Status]) -> None:
        abandoned = self._store.jobs.get(tag).abandoned
        for remote_id in _in_phase(statuses, *_OPEN):
            if abandoned:
                await self._read(self._backend.cancel, remote_id)
            statuses[remote_id] = await self._read(self._backend.poll, remote_id)
        for spare in _in_phase(statuses, Phase.DONE, *_OPEN)[1:]:
            if statuses[spare].phase in _OPEN:
                await self._read(self._backend.cancel, spare)

    async def _collect(self, record: JobRecord) -> None:
        statuses = await self._await_copies(record)
        if finished := _in_phase(statuses, Phase.DONE):
            return await self._settle(record, finished, list(statuses))
        failure = statuses[_in_phase(statuses, Phase.FAILED, Phase.CANCELLED)[0]]
        reason = (
            f"job {next(iter(statuses))} {failure.phase.name.lower()}: {failure.reason or 'no reason given'}"
        )
        fault, billed = failure.fault or Fault.FATAL, await self._bill(record, list(statuses))
        if fault is Fault.UNEXPLAINED:
            # IBM's own faults are free. One that is billed, or may be, would be billed again.
            for attempt in range(ATTEMPTS - 1):
                if billed is None:
                    await back_off(self._limits, attempt)
                    billed = await self._bill(record, list(statuses))
            fault = Fault.PASSING if billed == 0 else Fault.FATAL
        if failure.fault and fault is Fault.FATAL and not await self._still_fits(record):
            fault = Fault.OUTDATED
        times_run = (
            _PART_RUN_AT_LIMIT if fault is Fault.TIME_LIMIT else min((billed or 0) / record.estimate, 1)
        )
        if self._backend.description.foreign:  # no bill tells how much of it ran
            times_run = 1
        await self._write(self._fail, record, fault, times_run, billed, reason)
        if not self._store.jobs.get(record.tag).abandoned:
            raise JobFailed(fault, reason)
        return None

    async def _still_fits(self, record: JobRecord) -> bool:
        """Whether the job's qubits all work under today's calibration."""
        device, pubs = await self._read(self._backend.device), self._job(record)[0].pubs
        return all(pub.program.fits(device, tile) for pub in pubs for tile in pub.tiles)

    def _fail(
        self, record: JobRecord, fault: Fault, times_run: float, billed: float | None, reason: str
    ) -> None:
        self._store.jobs.end(record.tag, "failed", times_run, billed, reason)
        if fault is not Fault.PASSING:  # the rest of its round would go the same way
            self._store.jobs.withdraw(record.round, "not sent, as a job like it failed")

    async def _settle(self, record: JobRecord, finished: Sequence[str], copies: Sequence[str]) -> None:
        job, blocks = self._job(record)
        results = [await self._read(self._backend.fetch, remote_id, job) for remote_id in finished]
        counts = [reduce(_pooled, same_pub) for same_pub in zip(*results, strict=True)]
        judged = block_counts([block.layout for block in blocks], job.pubs, counts)
        billed = await self._bill(record, copies)
        bad = [
            tile
            for block, result in zip(blocks, judged, strict=True)
            for tile in failed_qubits(block.layout, result)
        ]
        device: Any = await self._read(self._backend.device) if bad else None
        scope = record.backend if self._backend.description.remote else record.tag
        bits = {pub: packed(each.bits) for pub, each in enumerate(counts) if each.bits is not None}

        def enter() -> None:
            if self._store.jobs.end(record.tag, "done", counts[0].shots / record.shots, billed):
                for block, result in zip(blocks, judged, strict=True):
                    self._cache.fill(block.id, result)
                for pub, shots in bits.items():
                    Bits(self._store).keep(record.tag, pub, shots)
                for tile in bad:
                    self._cache.mark_bad(scope, device, tile)

        await self._write(enter)

    async def _bill(self, record: JobRecord, remote_ids: Sequence[str]) -> float | None:
        if not record.paid:
            return record.estimate
        try:
            bills = [await call(self._limits, self._backend.bill, remote_id) for remote_id in remote_ids]
        except BackendError:
            return None  # the time limit stays held, and `reconcile` asks again
        return None if None in bills else sum(bill or 0.0 for bill in bills)


class JobFailed(BackendError):
    """The job has ended without counts, as opposed to being out of reach for now."""


def _pooled(first: Counts, second: Counts) -> Counts:
    bits = None if first.bits is None or second.bits is None else np.hstack([first.bits, second.bits])
    return Counts(first.outcomes + second.outcomes, first.shots + second.shots, bits)


def _in_phase(statuses: dict[str, Status], *phases: Phase) -> list[str]:
    return [remote_id for phase in phases for remote_id, status in statuses.items() if status.phase is phase]
