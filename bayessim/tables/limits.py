"""The largest inputs that bayessim accepts."""

import numpy as np

from bayessim.errors import InputError

MAX_REFERENCES = 8
MAX_STIMULI = 20_000
MAX_TRIALS = 10_000_000
MAX_FILE_BYTES = 2_000_000_000
MAX_DIMENSIONS = 64
_CHUNK_BYTES = 2**23


class PastLimit(InputError):
    """Input that is too large, whatever it holds."""


def check_limit(count: int, limit: int, unit: str, source: str, remedy: str) -> None:
    if count > limit:
        raise PastLimit(f"{source} has {count:,} {unit}; the limit is {limit:,}. {remedy}")


def check_trial_count(count: int, source: str) -> None:
    check_limit(count, MAX_TRIALS, "rows", source, "Use a part of the study.")


def check_line_count(text: bytes, source: str) -> None:
    """Counts the rows below a text's first line, far faster than parsing would."""
    end = b"\n" if b"\n" in text else b"\r"
    if len(text) < 2 * MAX_TRIALS or text.count(end) <= MAX_TRIALS:
        return
    if text[:100].lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"[", b"{"):
        return  # a record of JSON may take many lines
    rows, quotes, data = -text.endswith(end), 0, np.frombuffer(text, np.uint8)
    for start in range(0, len(data), _CHUNK_BYTES):
        chunk = data[start : start + _CHUNK_BYTES]
        marks, ends = np.flatnonzero(chunk == ord('"')), np.flatnonzero(chunk == ord(end))
        # A line break within quotes is part of a cell, and an empty line is no row.
        outside = (quotes + marks.searchsorted(ends)) % 2 == 0
        rows += int((outside & (np.diff(ends, prepend=-3) > 2)).sum())
        quotes += len(marks)
        check_trial_count(rows, f"The start of {source}")


def check_cell_count(count: int, source: str) -> None:
    check_limit(count, MAX_TRIALS, "cells", source, "Use a part of the study.")


def check_stimulus_count(count: int, source: str) -> None:
    remedy = "Check that a stimulus has the same label wherever it appears."
    check_limit(count, MAX_STIMULI, "stimuli", source, remedy)


def check_file_size(size: int, source: str) -> None:
    remedy = "Remove the columns that you do not need, or split the file."
    check_limit(size, MAX_FILE_BYTES, "bytes", source, remedy)
