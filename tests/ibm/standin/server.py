"""The HTTP side of the stand-in, and the environment that points IBM's client at it."""

import contextlib
import json
import os
import re
import socket
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from tests.ibm.standin.faults import Troubles
from tests.ibm.standin.routes import API, INSTANCE, ROUTES, TOKEN, Refusal, Service

TIME_SCALE = 0.02
GUARD_FOLDER = Path(__file__).parents[1] / "guard"


class Request(NamedTuple):
    query: dict
    body: bytes
    copies: int
    instance: str | None

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def form(self):
        return parse_qs(self.body.decode())


class StandIn(Service):
    """Serves while used as a context manager."""

    def __init__(self):
        super().__init__()
        self.troubles = Troubles()
        self.requests = Counter()  # by route
        self.before_answer = lambda route: None  # for stopping a client at its worst moment
        self.closing = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.standin = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        self.ledger.close()

    def catch_up(self):
        """Waits until what a killed client had sent has taken effect, however busy the machine is."""
        with socket.create_connection(self._server.server_address) as last_in_line:
            last_in_line.shutdown(socket.SHUT_WR)
            last_in_line.recv(1)
        while self._server.unserved:
            time.sleep(0.01)

    @property
    def environment(self):
        return {
            "QISKIT_IBM_TOKEN": TOKEN,
            "QISKIT_IBM_INSTANCE": INSTANCE,
            "QISKIT_IBM_CHANNEL": "ibm_quantum_platform",
            "QISKIT_IBM_URL": self.url + API,
            "IAM_URL": self.url,
            "GLOBAL_SEARCH_URL": self.url,
            "GLOBAL_CATALOG_URL": f"{self.url}/catalog",
            "IBM_CREDENTIALS_FILE": os.devnull,  # such a file would outrank the two above
            "no_proxy": "*",
            "USAGE_DATA_OPT_OUT": "True",  # or the client walks the whole stack for each request
            "QKHW_TIME_SCALE": str(TIME_SCALE),
            "PYTHONPATH": os.pathsep.join([str(GUARD_FOLDER), str(GUARD_FOLDER.parents[2])]),
        }


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.unserved = set()  # connections whose request has not yet taken effect

    def process_request(self, connection, address):
        self.unserved.add(connection)
        super().process_request(connection, address)

    def shutdown_request(self, connection):
        self.unserved.discard(connection)
        super().shutdown_request(connection)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        standin, url = self.server.standin, urlsplit(self.path)
        length = int(self.headers.get("Content-Length", 0))
        route, arguments = next(
            (route, match.groups())
            for (method, pattern), route in ROUTES.items()
            if method == self.command and (match := re.fullmatch(pattern, url.path))
        )
        # The client may be killed at any point of the exchange.
        with contextlib.suppress(ConnectionError):
            body = self.rfile.read(length)
            if len(body) == length:
                standin.requests[route] += 1
                self._serve(standin, route, arguments, parse_qs(url.query), body)

    do_POST = do_GET

    def _serve(self, standin, route, arguments, query, body):
        trouble = standin.troubles.next_for(route)
        if trouble.delayed_until:
            trouble.delayed_until()
        if trouble.served or trouble.copies:
            try:
                request = Request(query, body, trouble.copies, self.headers.get("Service-CRN"))
                reply = getattr(standin, f"on_{route}")(request, *arguments)
            except Refusal as refusal:
                reply = refusal.reply
        if trouble.status:
            # The worst case for secrecy: an error page that quotes the credentials.
            message = f"Injected fault for key {TOKEN} with {self.headers.get('Authorization')}"
            reply = (
                (204, None) if trouble.status == 204 else Refusal(trouble.status, message, trouble.code).reply
            )
        self.server.unserved.discard(self.connection)
        standin.before_answer(route)
        if trouble.hang:
            standin.closing.wait()
        elif not trouble.drop:
            self._answer(*reply, trouble.retry_after)

    def _answer(self, status, body, retry_after):
        content = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        """Requests are counted, not printed."""
