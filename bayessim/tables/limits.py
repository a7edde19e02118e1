"""The largest inputs that bayessim accepts."""

from bayessim.errors import InputError

MAX_REFERENCES = 8
MAX_STIMULI = 20_000
MAX_TRIALS = 10_000_000
MAX_FILE_BYTES = 2_000_000_000
MAX_DIMENSIONS = 64


class PastLimit(InputError):
    """Input that is too large, whatever it holds."""


def check_limit(count: int, limit: int, unit: str, source: str, remedy: str) -> None:
    if count > limit:
        raise PastLimit(f"{source} has {count:,} {unit}; the limit is {limit:,}. {remedy}")


def check_trial_count(count: int, source: str) -> None:
    check_limit(count, MAX_TRIALS, "rows", source, "Use a part of the study.")


def check_cell_count(count: int, source: str) -> None:
    check_limit(count, MAX_TRIALS, "cells", source, "Use a part of the study.")


def check_stimulus_count(count: int, source: str) -> None:
    remedy = "Check that a stimulus has the same label wherever it appears."
    check_limit(count, MAX_STIMULI, "stimuli", source, remedy)


def check_file_size(size: int, source: str) -> None:
    remedy = "Remove the columns that you do not need, or split the file."
    check_limit(size, MAX_FILE_BYTES, "bytes", source, remedy)
