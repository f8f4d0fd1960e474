"""IBM's REST routes, as far as the client uses them. Each returns a status and a JSON body."""

import base64
import json
import math
import time
from datetime import UTC, datetime

from tests.ibm.standin.chips import MODELS, Chip
from tests.ibm.standin.ledger import Ledger
from tests.ibm.standin.program import Program

TOKEN = "standin-key-Zq7vK2m9XwP4rT8bN3cY6hJ1"
INSTANCE = "crn:v1:bluemix:public:quantum-computing:us-east:a/standin:one::"
PAID_INSTANCE = "crn:v1:bluemix:public:quantum-computing:us-east:a/standin:two::"
# The client derives other hosts from a URL unless it holds this word.
API = "/experimental/api/v1"
ROUTES = {
    ("POST", "/identity/token"): "token",
    ("POST", "/v3/resources/search"): "instances",
    ("GET", r"/catalog/(\w+)"): "plan",
    ("GET", f"{API}/backends"): "backends",
    ("GET", rf"{API}/backends/(\w+)/configuration"): "configuration",
    ("GET", rf"{API}/backends/(\w+)/properties"): "properties",
    ("GET", rf"{API}/backends/(\w+)/status"): "status",
    ("GET", f"{API}/instances/usage"): "usage",
    ("POST", f"{API}/sessions"): "open_batch",
    ("POST", f"{API}/jobs"): "submit",
    ("GET", f"{API}/jobs"): "list",
    ("GET", rf"{API}/jobs/(\w+)"): "poll",
    ("GET", rf"{API}/jobs/(\w+)/results"): "results",
    ("GET", rf"{API}/jobs/(\w+)/metrics"): "metrics",
    ("POST", rf"{API}/jobs/(\w+)/cancel"): "cancel",
}


class Refusal(Exception):
    def __init__(self, status, message, code=0):
        super().__init__(message)
        self.reply = status, {"errors": [{"code": code, "message": message}], "errorMessage": message}


class Service:
    """Tests steer it by setting its attributes, and those of its ledger and chips."""

    def __init__(self):
        self.ledger = Ledger()
        self.chips = {name: Chip(name) for name in MODELS}
        self.batches = {}  # id: whether it accepts jobs
        self.pricing = "free"
        self.has_paid_instance = False  # a second one
        self.max_executions = 10_000_000
        self.max_values = math.inf  # uploaded parameter values
        self.listing_delay = 0.0
        self.phantom_jobs = 0  # counted in a listing but never served
        self.bills_pending = False
        self.resource_units_only = False
        self.queued_is_called = "Queued"

    def close_batches(self):
        with self.ledger.lock:
            self.batches = dict.fromkeys(self.batches, False)
            for job in self.ledger.jobs:
                if job.batch and job.status == "Queued":
                    job.end("Failed", 1217, "Session has been closed.")

    def on_token(self, request):
        if request.form.get("apikey") != [TOKEN]:
            raise Refusal(400, f"Provided API key could not be found: {request.form.get('apikey')}")
        now = int(time.time())
        parts = [{"alg": "RS256"}, {"iat": now, "exp": now + 3600}, "unsigned"]
        encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)
        return 200, {"access_token": ".".join(encoded)}

    def on_instances(self, request):
        plans = {INSTANCE: self.pricing} | ({PAID_INSTANCE: "paygo"} if self.has_paid_instance else {})
        shared = {"tags": [], "doc": {"extensions": {"allocated": True}}}
        items = [
            {"crn": crn, "name": f"standin-{plan}", "service_plan_unique_id": plan, **shared}
            for crn, plan in plans.items()
        ]
        return 200, {"items": items}

    def on_plan(self, request, pricing):
        return 200, {
            "overview_ui": {"en": {"display_name": "Open" if pricing == "free" else "Premium"}},
            "metadata": {"pricing": {"type": pricing}},
        }

    def on_backends(self, request):
        shared = {"status": {"name": "online"}, "queue_length": len(self.ledger.open_jobs)}
        devices = [{"name": name, "qubits": len(chip.qubits), **shared} for name, chip in self.chips.items()]
        return 200, {"devices": devices}

    def on_configuration(self, request, name):
        return 200, self.chips[name].configuration

    def on_properties(self, request, name):
        return 200, self.chips[name].properties

    def on_status(self, request, name):
        return 200, {"state": True, "status": "active", "length_queue": len(self.ledger.open_jobs)}

    def on_usage(self, request):
        unit, seconds = ("ru", 60) if self.resource_units_only else ("seconds", 1)
        usage = {f"usage_consumed_{unit}": self.ledger.billed / seconds}
        if self.ledger.allowance is not None:
            usage[f"usage_limit_{unit}"] = self.ledger.allowance / seconds
        return 200, {**usage, "usage_limit_reached": self.ledger.allowance_spent}

    def on_open_batch(self, request):
        name = f"batch{len(self.batches)}"
        self.batches[name] = True
        return 200, {"id": name, "backend_name": request.json["backend"], "mode": request.json["mode"]}

    def on_submit(self, request):
        body = request.json
        program, tags, batch = Program(body["params"]), body.get("tags", []), body.get("session_id")
        if len(tags) > 8 or any(len(tag) > 86 for tag in tags):
            raise Refusal(400, "Too many tags, or too long a tag.")
        if program.executions > self.max_executions or program.values > self.max_values:
            raise Refusal(413, "The job is too large.")
        details = {
            "instance": request.instance,
            "backend": body["backend"],
            "chip": self.chips[body["backend"]],
            "tags": tags,
            "batch": batch,
        }
        details.update(time_limit=body.get("cost", 3 * 3600), program=program)
        with self.ledger.lock:
            if batch and not self.batches[batch]:
                raise Refusal(400, "Session has been closed.", 1217)
            job = self.ledger.accept(**details, is_copy=False)
            for _ in range(request.copies):
                self.ledger.accept(**details, is_copy=True)
        return 200, {"id": job.id, "backend": job.backend}

    def on_list(self, request):
        tags, newest = set(request.query.get("tags", [])), time.time() - self.listing_delay
        jobs = [job for job in self.ledger.jobs if tags <= set(job.tags) and job.created <= newest]
        if request.query.get("sort") != ["ASC"]:
            jobs.reverse()
        first, size = (
            int(request.query.get(key, [default])[0]) for key, default in (("offset", 0), ("limit", 200))
        )
        page = [self._describe(job) for job in jobs[first : first + size]]
        return 200, {"jobs": page, "count": len(jobs) + self.phantom_jobs}

    def on_poll(self, request, job_id):
        return 200, self._describe(self._job(job_id))

    def on_results(self, request, job_id):
        job = self._job(job_id)
        job.fetched = job.result is not None
        return (200, job.result) if job.fetched else (204, None)

    def on_metrics(self, request, job_id):
        job = self._job(job_id)
        pending = job.is_open or self.bills_pending
        seconds = 0 if pending else job.billed
        usage = {"value": seconds / 60, "status": "pending" if pending else "complete"}
        if not self.resource_units_only:
            usage["qpu_charge_time_seconds"] = seconds
        return 200, {"timestamps": {}, "usage": usage}

    def on_cancel(self, request, job_id):
        if not self.ledger.cancel(self._job(job_id)):
            raise Refusal(409, "The job has already ended.")
        return 204, None

    def _job(self, job_id):
        for job in self.ledger.jobs:
            if job.id == job_id:
                return job
        raise Refusal(404, "Job not found.")

    def _describe(self, job):
        # The longer name of a state stands only at the top.
        name = self.queued_is_called if job.status == "Queued" else job.status
        return {
            "id": job.id,
            "backend": job.backend,
            "program": {"id": "executor"},
            "created": datetime.fromtimestamp(job.created, UTC).isoformat(),
            "tags": job.tags,
            "session_id": job.batch,
            "status": name,
            "state": job.state | {"status": name.partition(" - ")[0]},
        }
