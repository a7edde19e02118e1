"""Refusing at once a run whose draws would not fit in memory, or its files on disk."""

import tempfile
from pathlib import Path

from bayessim.backend.machine import free_disk, free_memory, size_text
from bayessim.errors import InputError
from bayessim.inference.sampler import Run

BYTES_A_VALUE = 8
CHARACTERS_A_VALUE = 13  # nine digits, a sign, a point, a leading zero and a comma
COPIES = 3  # of the draws, while they are joined, labelled and aligned
READING_COPIES = 3  # of a run's values, while its text is parsed


def check_capacity(values: int, run: Run, earlier_draws: int = 0) -> None:
    """`values` is about how many numbers one draw holds; `earlier_draws` those a chain has now."""
    draws = run.draws + earlier_draws
    running = min(run.chains, run.cores) * run.sampler.values_in_files(values, run)
    kept = run.chains * draws * values
    memory = BYTES_A_VALUE * max(COPIES * kept, kept + READING_COPIES * running)
    what = f"{run.chains} × {draws:,} draws of {values:,} values each"
    if memory > (free := free_memory()):
        raise InputError(
            f"{what} need about {size_text(memory)} of memory, and {size_text(free)} is free. "
            "Ask for fewer draws, chains or dimensions; `thin` lengthens a run without more draws."
        )
    folder, disk = Path(tempfile.gettempdir()), CHARACTERS_A_VALUE * running
    if disk > (free := free_disk(folder)):
        raise InputError(
            f"Sampling {what} needs about {size_text(disk)} in {folder}, and {size_text(free)} is "
            "free. Set TMPDIR to a folder with more room, or pass fewer `cores`."
        )
