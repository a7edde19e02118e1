"""Checks of the arguments that many functions take."""

import math
import secrets
from typing import Any

import numpy as np

from bayessim.errors import InputError


def is_number(value: object) -> bool:
    real = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
    return real and math.isfinite(value)  # type: ignore[arg-type]


def whole_number(name: str, value: Any, least: int, most: float = np.inf) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | np.integer)
        or not least <= value <= most
    ):
        allowed = f"of at least {least}" if most == np.inf else f"from {least} to {most}"
        raise InputError(f"{name} is {value!r}. Give a whole number {allowed}.")
    return int(value)


def usable_seed(seed: int | None) -> int:
    """The user's seed, or a fresh one, which the fit records."""
    return secrets.randbelow(2**31) if seed is None else whole_number("seed", seed, 0)


def check_switches(**switches: object) -> None:
    """Each is True, False, or None for its default."""
    for name, value in switches.items():
        if value is not None and not isinstance(value, bool):
            raise InputError(f"{name} is {value!r}. Give True or False.")
