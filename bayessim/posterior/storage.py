"""The saved fit: one netCDF file. docs/architecture.md describes the format."""

import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from bayessim.errors import InputError
from bayessim.trials import Trials

FORMAT_VERSION = 1
_VERSION, _MODEL, _INFO = "bayessim_format_version", "bayessim_model", "bayessim_info"


class Saved(NamedTuple):
    model: dict[str, Any]
    trials: Trials
    idata: xr.DataTree
    info: dict[str, Any]


def write(
    path: str | os.PathLike[str],
    model: Mapping[str, Any],
    trials: Trials,
    idata: xr.DataTree,
    info: Mapping[str, Any],
) -> None:
    tree = idata.copy()
    tree["trials"] = xr.DataTree(trials.to_dataset())
    tree.attrs = {_VERSION: FORMAT_VERSION, _MODEL: json.dumps(model), _INFO: json.dumps(info)}
    path = Path(path).expanduser().resolve()
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        tree.to_netcdf(partial, engine="h5netcdf")
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise InputError(f"{path} could not be written: {reason}. Choose another place.") from None
    finally:
        partial.unlink(missing_ok=True)


def read(path: str | os.PathLike[str]) -> Saved:
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the name and the folder.")
    try:
        with xr.open_datatree(path, engine="h5netcdf") as opened:
            tree = opened.load()
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{path} is not a saved fit, or it is cut short or damaged ({error}). "
            "Copy it again, or fit again."
        ) from None
    version = tree.attrs.get(_VERSION)
    if version is None:
        raise InputError(f"{path} was not saved by bayessim. Give a file that fit.save() wrote.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this bayessim reads up to "
            f"{FORMAT_VERSION}. Upgrade bayessim."
        )
    model, info = json.loads(tree.attrs[_MODEL]), json.loads(tree.attrs[_INFO])
    trials = Trials.from_dataset(tree["trials"].to_dataset())
    idata = tree.drop_nodes("trials")
    idata.attrs = {}
    return Saved(model, trials, idata, info)
