from tests.ibm.conftest import standin  # noqa: F401
