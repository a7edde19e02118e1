"""Working through long arrays a part at a time."""

from collections.abc import Iterator

# Values (trials × options × draws) in one chunk, which bounds memory whatever the study's size.
CHUNK_VALUES = 2_000_000


def slices(length: int, step: int) -> Iterator[slice]:
    step = max(1, step)
    return (slice(start, start + step) for start in range(0, length, step))
