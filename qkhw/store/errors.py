"""What can be wrong with a store."""

from qkhw.errors import QkhwError


class StoreError(QkhwError):
    """The store cannot be used as it is. Whatever was committed before is intact."""


class StoreBusy(StoreError):
    """Another process held the write lock for as long as the caller would wait."""
