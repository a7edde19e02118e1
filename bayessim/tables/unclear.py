"""The refusal of a file that can be read once the user says how."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from bayessim.errors import InputError


class Reading(NamedTuple):
    """One way to read a file."""

    condition: str  # words that follow "If"
    options: Mapping[str, Any]  # of the reader


class Unclear(InputError):
    """A file that may well hold answers, but that cannot be read without the user's word."""

    def __init__(self, message: str, readings: Iterable[Reading] = ()) -> None:
        super().__init__(message)
        self.readings = list(readings)
