"""Keeping the API key out of errors and logs, even where a server echoes it."""

import logging
import re
import warnings

_AUTHORIZATION = re.compile(r"\b(Bearer|apikey) [\w.~+/=-]{16,}")


class _Redactor(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self.secrets: frozenset[str] = frozenset()

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = redacted(record.getMessage()), None
        return True


_redactor = _Redactor()


def keep_secret(token: str) -> None:
    _redactor.secrets |= {token}
    for handler in logging.getLogger("qiskit_ibm_runtime").handlers:
        handler.addFilter(_redactor)
    # This warning quotes the login server's reply. The request that follows it reports the failure.
    warnings.filterwarnings("ignore", "Unable to retrieve IBM Cloud access token")


def redacted(text: str) -> str:
    for secret in _redactor.secrets:
        text = text.replace(secret, "[hidden]")
    return _AUTHORIZATION.sub(r"\1 [hidden]", text)
