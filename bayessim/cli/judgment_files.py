"""The files and options of a command that takes every kind of judgment."""

import argparse

from bayessim.cli import options
from bayessim.judgments import read_any
from bayessim.judgments.base.observations import Observations
from bayessim.judgments.columns import DIRECTIONS
from bayessim.judgments.kinds import KINDS
from bayessim.judgments.pairs.rating_scale import MOST_LEVELS


def add_judgment_files(parser: argparse.ArgumentParser, also: str = "") -> None:
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="trials, ratings, arrangements, sorts, category answers or a matrix: CSV, TSV, Excel "
        f"or Parquet, or an export of PsiZ, Salmon, NEXT, jsPsych or Meadows{also}",
    )
    add_reading_options(parser)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    options.add_reading_options(parser)
    add = parser.add_argument_group("reading other judgments").add_argument
    add("--kind", choices=KINDS, help="what all the files hold (default: the columns decide)")
    add("--direction", choices=DIRECTIONS, help="what the values are, where no column says")
    add("--levels", type=_levels, metavar="1:7", help="of a Likert scale; or a list: low,mid,high")
    add("--slider", type=_ends, metavar="0:100", help="the ends of a slider")
    add("--exemplars", metavar="FILE", help="for category answers: the stimuli that were learned")


def judgments_from(args: argparse.Namespace, files: list[str] | None = None) -> list[Observations]:
    """One object for each kind among `files`, by default those of `add_judgment_files`."""
    files = args.files if files is None else files
    names = ("kind", "direction", "levels", "slider", "exemplars")
    own = {name: getattr(args, name) for name in names}
    return read_any(files, **options.reading_settings(args, files), **own)


def _ends(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not two numbers, as in 0:100") from None
    return low, high


def _levels(text: str) -> list[float] | list[str]:
    if "," not in text:
        low, high = _ends(text)
        if not (0 < high - low < MOST_LEVELS and (high - low).is_integer()):
            raise argparse.ArgumentTypeError(
                f"{text!r} is not 2 to {MOST_LEVELS} levels, as 1:7 is"
            )
        return [low + step for step in range(int(high - low) + 1)]
    try:
        return [float(level) for level in text.split(",")]
    except ValueError:
        return text.split(",")
