"""The samplers by name, and the checks of a fit's options that need no data."""

from bayessim.arguments import whole_number
from bayessim.backend.run import available_cores
from bayessim.errors import InputError
from bayessim.inference.langevin import Langevin
from bayessim.inference.nuts import Nuts
from bayessim.inference.sampler import Sampler

LEAST_WARMUP = 50
EXACT, FAST = Nuts(), Langevin()
_BY_NAME: dict[str, Sampler] = {EXACT.NAME: EXACT, FAST.NAME: FAST}
SAMPLERS = ("auto", *_BY_NAME)


def sampler_named(name: str) -> Sampler:
    if not isinstance(name, str) or name not in _BY_NAME:
        raise InputError(f"sampler={name!r} is unknown. Use 'auto', 'nuts' or 'langevin'.")
    return _BY_NAME[name]


def usable_cores(cores: int | None) -> int:
    return available_cores() if cores is None else whole_number("cores", cores, 1)
