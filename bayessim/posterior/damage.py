"""Noticing a damaged fit.

HDF5's own checksums skip its indexes of chunks and its heaps of text, where zeros can load as other
numbers. So a *seal*, the SHA-256 of the whole file, follows the end that HDF5 knows of. Other
programs ignore it, and drop it if they write the file again. Such a file is checked piece by piece.
"""

import hashlib
import io
import math
import re
import struct
from collections.abc import Buffer

import h5py
import numpy as np

_SEAL, _HEAP = b"bayessim sha256 ", b"GCOL\x01\0\0\0"
_HEAP_ENTRY = struct.Struct("<H6xQ")  # number and size


def seal_of(content: Buffer) -> bytes:
    return _SEAL + hashlib.sha256(content).hexdigest().encode()


def check_whole(content: bytes) -> None:
    """Raises ValueError, or one of h5py's errors, if these are not the bytes that were saved."""
    end = max(0, len(content) - len(seal_of(b"")))
    if content.startswith(_SEAL, end):
        if content[end:] != seal_of(memoryview(content)[:end]):
            raise ValueError("its checksum does not match")
        return
    for heap in re.finditer(_HEAP, content):
        _check_heap(content, heap.start())
    with h5py.File(io.BytesIO(content)) as file:
        if len(file.id.get_file_image()) < len(content):
            raise ValueError("its checksum is damaged")
        file.visititems(_check_item)


def _check_heap(content: bytes, start: int) -> None:
    """No library can do this: HDF5, up to 2.0 at least, never returns from a heap with a hole.

    By its File Format Specification, the entries, each padded to 8 bytes, must fill the heap.
    Entry 0 is the free space at its end.
    """
    end = start + _HEAP_ENTRY.unpack_from(content, start)[1]
    at = start + _HEAP_ENTRY.size
    while at + _HEAP_ENTRY.size <= min(end, len(content)):
        number, size = _HEAP_ENTRY.unpack_from(content, at)
        if not number and at + size != end:
            raise ValueError("some of its text is lost")
        at += _HEAP_ENTRY.size + -(-size // 8) * 8


def _check_item(name: str, item: h5py.Dataset | h5py.Group) -> None:
    if not isinstance(item, h5py.Dataset) or not item.size:
        return
    whole = True
    if item.fletcher32:  # a chunk that its index has lost would read as the filler, unchecked
        chunks: list[h5py.h5d.StoreInfo] = []
        item.id.chunk_iter(chunks.append)
        found = {chunk.chunk_offset for chunk in chunks if chunk.size and chunk.byte_offset}
        whole = len(found) == math.prod(np.ceil(np.divide(item.shape, item.chunks)))
    elif item.dtype == object and not name.endswith("individual_group"):
        texts = item[...].ravel().tolist()  # lost ones read as empty, as one further cell may be
        whole = texts.count(b"") <= name.endswith("_text")
    elif item.id.get_offset() and name.endswith(("/chain", "/draw", "/dimension")):
        whole = item[1:].all()  # they count upwards
    if not whole:
        raise ValueError(f"part of {item.name} is lost")
