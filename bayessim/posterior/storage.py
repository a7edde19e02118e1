"""The saved fit: one netCDF file. docs/architecture.md describes the format.

HDF5 is never given a path. It locks files, which many clusters' disks refuse, and it does not
recover from a full disk.
"""

import io
import json
import os
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from bayessim.backend.disk import reason, write_whole
from bayessim.errors import InputError
from bayessim.posterior.damage import check_whole, seal_of

FORMAT_VERSION = 2
_VERSION = "bayessim_format_version"
_AS_JSON = ("model", "settings", "info")


class Saved(NamedTuple):
    model: dict[str, Any]
    settings: dict[str, Any]
    trials: xr.Dataset
    idata: xr.DataTree
    info: dict[str, Any]
    version: int = FORMAT_VERSION


def write(path: str | os.PathLike[str], saved: Saved) -> None:
    path = _as_path(path).resolve()
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise InputError(f"{path} is not a file that you may replace. Choose another name.")
    tree = saved.idata.copy()
    tree["trials"] = xr.DataTree(saved.trials)
    tree.attrs = {f"bayessim_{name}": _json(getattr(saved, name)) for name in _AS_JSON}
    tree.attrs[_VERSION] = saved.version
    content = io.BytesIO()
    with _without_cluster():
        tree.to_netcdf(content, engine="h5netcdf", encoding=_checksummed(tree))
    content.seek(0, io.SEEK_END)
    content.write(seal_of(content.getbuffer()))
    try:
        write_whole(path, content.getbuffer())
    except OSError as error:
        raise InputError(
            f"{path} could not be written: {reason(error)}. Choose another place."
        ) from None


def read(path: str | os.PathLike[str]) -> Saved:
    path = _as_path(path)
    try:
        file = path.open("rb")
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the name and the folder.") from None
    except OSError as error:
        raise InputError(f"{path} could not be read: {reason(error)}.") from None
    try:
        with file:
            check_whole(file.read())
            file.seek(0)
            with xr.open_datatree(file, engine="h5netcdf") as tree:
                _check_version(path, tree.attrs.get(_VERSION))
                return _unpacked(tree.load())
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is not a saved fit, or it is cut short or damaged ({error}). "
            "Copy it again, or fit again."
        ) from None


def _without_cluster() -> AbstractContextManager[Any]:
    """Where a Dask client is open, xarray would ask its cluster to lock our buffer, and fail."""
    dask = sys.modules.get("dask")
    return dask.config.set(scheduler="synchronous") if dask else nullcontext()


def _as_path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(
            f"The path is a {type(path).__name__}. Give a file name, such as 'fit.nc'."
        )
    return Path(path).expanduser()


def _json(values: Mapping[str, Any]) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.generic | np.ndarray):
            return value.tolist()
        raise InputError(f"{value!r} cannot be saved with a fit. Use numbers, text and lists.")

    return json.dumps(values, default=plain)


def _checksummed(tree: xr.DataTree) -> dict[str, Any]:
    """With a checksum, damaged numbers fail to load instead of passing for draws."""
    return {
        node.path: {
            name: {"fletcher32": True}
            for name, x in node.data_vars.items()
            if x.ndim and x.size and x.dtype.kind in "biuf"
        }
        for node in tree.subtree
    }


def _check_version(path: Path, version: int | None) -> None:
    if version is None:
        raise InputError(f"{path} was not saved by bayessim. Give a file that fit.save() wrote.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this bayessim reads up to "
            f"{FORMAT_VERSION}. Upgrade bayessim."
        )


def _unpacked(tree: xr.DataTree) -> Saved:
    """A migration fills in what an earlier format lacks."""
    texts = {name: json.loads(tree.attrs.get(f"bayessim_{name}", "{}")) for name in _AS_JSON}
    idata = tree.drop_nodes("trials")
    idata.attrs = {}
    trials, version = tree["trials"].to_dataset(), int(tree.attrs[_VERSION])
    return Saved(trials=trials, idata=idata, version=version, **texts)
