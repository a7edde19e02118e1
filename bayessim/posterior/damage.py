"""Noticing a damaged fit before HDF5 reads it.

HDF5's own checksums skip its indexes of chunks and its heaps of text. Zeros there can load as
other numbers, or keep it busy for ever. So a *seal*, the SHA-256 of the whole file, follows the
end that HDF5 knows of, where other readers ignore it. A file without one is checked piece by piece.
The layouts are those of the HDF5 File Format Specification.
"""

import hashlib
import io
import math
import re
import struct
from collections.abc import Buffer

import h5py
import numpy as np

_SIGNATURE, _SEAL, _HEAP = b"\x89HDF\r\n\x1a\n", b"bayessim sha256 ", b"GCOL\x01\0\0\0"
_END_FIELD = {0: 40, 1: 44, 2: 28, 3: 28}  # where each version of the header keeps the file's end
_HEAP_ENTRY = struct.Struct("<H6xQ")  # number and size
_TEXT_ADDRESS = np.dtype([("length", "<u4"), ("heap", "<u8"), ("entry", "<u4")])


def seal_of(content: Buffer) -> bytes:
    return _SEAL + hashlib.sha256(content).hexdigest().encode()


def check_whole(content: bytes) -> None:
    """Raises ValueError, or one of h5py's errors, if these are not the bytes that were saved."""
    if not content.startswith(_SIGNATURE):
        raise ValueError("it does not begin as netCDF-4 does")
    field = _END_FIELD[content[len(_SIGNATURE)]]
    end = int.from_bytes(content[field : field + 8], "little")
    if end > len(content):
        raise ValueError(f"it has {len(content):,} of {end:,} bytes")
    if end < len(content):
        if content[end:] != seal_of(memoryview(content)[:end]):
            raise ValueError("its checksum does not match")
        return
    for heap in re.finditer(_HEAP, content):
        _check_heap(content, heap.start())
    with h5py.File(io.BytesIO(content)) as file:
        file.visititems(lambda _, item: _check_item(content, item))


def _check_heap(content: bytes, start: int) -> None:
    """Its entries, each padded to 8 bytes, must fill it. Entry 0 is the free space at its end."""
    end = start + _HEAP_ENTRY.unpack_from(content, start)[1]
    at = start + _HEAP_ENTRY.size
    while at + _HEAP_ENTRY.size <= min(end, len(content)):
        number, size = _HEAP_ENTRY.unpack_from(content, at)
        if not number and at + size != end:
            raise ValueError("some of its text is lost")
        at += _HEAP_ENTRY.size + -(-size // 8) * 8


def _check_item(content: bytes, item: h5py.Dataset | h5py.Group) -> None:
    if not isinstance(item, h5py.Dataset) or not item.size:
        return
    whole, start = True, item.id.get_offset()
    if item.fletcher32:  # a chunk that its index has lost would read as the filler, unchecked
        chunks: list[h5py.h5d.StoreInfo] = []
        item.id.chunk_iter(chunks.append)
        found = {chunk.chunk_offset for chunk in chunks if chunk.size and chunk.byte_offset}
        whole = len(found) == math.prod(np.ceil(np.divide(item.shape, item.chunks)))
    elif start and item.dtype == object:
        whole = bool(np.frombuffer(content, _TEXT_ADDRESS, item.size, start)["entry"].all())
    elif start and item.name.endswith(("/chain", "/draw", "/dimension")):  # they count upwards
        whole = item[1:].all()
    if not whole:
        raise ValueError(f"part of {item.name} is lost")
