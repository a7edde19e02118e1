"""The option --features, of the commands that fit or design."""

import argparse
from collections.abc import Callable
from pathlib import Path

from bayessim.errors import InputError


def add_features_option(add: Callable[..., object], purpose: str) -> None:
    text = f"{purpose}; repeat it for several tables, which are named after their files"
    add("--features", action="append", metavar="[NAME=]FILE", help=text)


def feature_files(args: argparse.Namespace) -> dict[str, str]:
    """The files of --features, by name."""
    files: dict[str, str] = {}
    for text in args.features or ():
        name, file = Path(text).name.partition(".")[0], text
        if "=" in text and not Path(text).exists():
            name, _, file = text.partition("=")
        if name in files:
            raise InputError(f"--features names {name!r} twice. Tell them apart with NAME=FILE.")
        files[name] = file
    return files
