import re
import warnings

import pytest

import bayessim as bs
from tests.trials.conftest import _no_unexpected_warnings, write  # noqa: F401


@pytest.fixture
def advice():
    """Runs the calls that a refusal prints, just as they stand, and gives what they read."""

    def advice(read, source, match, **options):
        with pytest.raises(bs.InputError, match=match) as refusal:
            read(source, **options)
        calls = re.findall(r"(?m)^    (bs\.read_.*)$", str(refusal.value))
        with warnings.catch_warnings(action="ignore"):
            return [eval(call, {"bs": bs, "source": source}) for call in calls]

    return advice
