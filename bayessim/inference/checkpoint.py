"""Keeping the pieces of a fit on disk as they finish, so that a killed fit can resume.

Every piece follows from the seed. A resumed fit runs the same code from the top, reads the pieces
that it finds, and so ends with the very draws of a fit that was never stopped.
"""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bayessim.arguments import usable_seed
from bayessim.backend.disk import reason, write_whole
from bayessim.errors import InputError, warn

type Piece = Mapping[str, Any]  # arrays, and further such mappings


class Checkpoint:
    """A folder for one fit; or, with None, nowhere.

    `identity` is all that decides the draws, apart from the seed. Without a seed, that of the
    folder's fit is taken.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        identity: Callable[[], Any] = tuple,
        seed: int | None = None,
    ) -> None:
        self.seed, self._folder = usable_seed(seed), None
        if folder is None:
            return
        if not isinstance(folder, str | os.PathLike):
            raise InputError(f"checkpoint is {folder!r}. Give the name of a folder.")
        self._folder = Path(folder).expanduser()
        text = json.dumps(identity(), sort_keys=True, default=str)
        key, record = hashlib.sha256(text.encode()).hexdigest(), self._folder / "checkpoint.json"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            if not record.exists():
                write_whole(record, json.dumps({"fit": key, "seed": self.seed}).encode())
            saved = json.loads(record.read_bytes())
            same = saved["fit"] == key and seed in (None, saved["seed"])
        except OSError as error:
            raise InputError(
                f"{self._folder} cannot hold a checkpoint: {reason(error)}. Choose another folder."
            ) from None
        except (ValueError, KeyError, TypeError):
            same = False
        if not same:
            raise InputError(
                f"{self._folder} holds the checkpoint of another fit: the trials, model, seed, "
                "settings or version differ. Repeat that call to resume it, or name another folder."
            )
        self.seed = saved["seed"]
        self._prefix = f"{key[:8]}-{self.seed}"

    def kept(
        self,
        parent: np.random.Generator,
        work: Callable[[np.random.Generator], Piece],
        spared: Callable[[], None],
    ) -> Piece:
        """The result of `work` under the next child of `parent`; or, if that is kept already, the
        kept one, in which case `spared` is told."""
        [rng] = parent.spawn(1)
        if self._folder is None:
            return work(rng)
        lineage = "-".join(map(str, rng.bit_generator.seed_seq.spawn_key))  # type: ignore[attr-defined]
        path = self._folder / f"{self._prefix}-{lineage}.npz"
        if path.exists():
            try:
                with np.load(path) as arrays:
                    piece = _nested(arrays)
                spared()
                return piece
            except (OSError, ValueError, EOFError, zipfile.BadZipFile):
                warn(f"{path} is damaged, so that part of the fit runs again.")
        result, content = work(rng), io.BytesIO()
        np.savez(content, **_flat(result))
        try:
            write_whole(path, content.getbuffer())
        except OSError as error:
            warn(f"{self._folder} could not keep a checkpoint ({reason(error)}). The fit goes on.")
        return result


def _flat(piece: Piece, prefix: str = "") -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in piece.items():
        if isinstance(value, Mapping):
            found |= _flat(value, f"{prefix}{name}.")
        elif value is not None:
            found[prefix + name] = value
    return found


def _nested(arrays: Mapping[str, np.ndarray]) -> Piece:
    piece: dict[str, Any] = {}
    for key, value in arrays.items():
        *parents, name = key.split(".")
        place = piece
        for parent in parents:
            place = place.setdefault(parent, {})
        place[name] = value
    return piece
