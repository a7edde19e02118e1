from tests.trials.conftest import _no_unexpected_warnings, write  # noqa: F401
