"""The errors that users are shown as one line, each with its exit status."""


class QkhwError(Exception):
    """Something failed that the user's input did not cause."""

    exit_status = 1


class InputError(QkhwError, ValueError):
    """The data, an option or a file cannot be used as given."""

    exit_status = 2


class Paused(QkhwError):
    """The run stopped with nothing lost, and `resume` goes on from here."""

    exit_status = 3


class Cancelled(QkhwError):
    def __init__(self, message: str = "the run was cancelled") -> None:
        super().__init__(message)
