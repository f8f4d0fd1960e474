# A fresh service for each test, and no way to reach any other.
from tests.ibm.conftest import standin  # noqa: F401
