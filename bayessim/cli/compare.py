"""`bayessim compare`: which kernel, or how many dimensions, predicts best."""

import argparse
import shlex
import sys

import pandas as pd

from bayessim.cli import options
from bayessim.cli.console import FAILED, own_verdicts, print_table, tell
from bayessim.cli.destinations import (
    is_saved_fit,
    load_fits,
    output_file,
    output_folder,
    save_together,
    study_name,
)
from bayessim.cli.judgment_files import add_judgment_files, judgments_from
from bayessim.comparison import compare, cross_validate, fit_models
from bayessim.comparison.folds import HELD_OUT
from bayessim.comparison.ranking import IN_NATS
from bayessim.embedding.embedding_model import Model
from bayessim.errors import InputError
from bayessim.judgments.mixed import mix
from bayessim.similarity.kernels import KERNELS
from bayessim.trials import write_table

DECIMALS = dict.fromkeys(IN_NATS, 1) | {"weight": 2, "loss": 4}
FITTING_OPTIONS = (
    *("kernel", "dimensions", "parameter", "prior", "features", "paper", "folds", "output"),
    *options.MODEL_OPTIONS,
    *options.SAMPLER_OPTIONS,
)


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = options.add_command(
        commands,
        "compare",
        "fit the three kernels and rank them by how well they predict",
        "Each fit is kept as it finishes, so the same command resumes after a stop.",
    )
    add_judgment_files(parser, also="; or saved fits, to rank just those")
    add = parser.add_argument
    add(
        "-o",
        "--output",
        metavar="FOLDER",
        help="for the fits (default: FILE-fits here, or the next free name)",
    )
    add("--folds", type=int, metavar="K", help="K-fold cross-validation in place of LOO")
    add("--by", choices=HELD_OUT, help="what a fold holds out (default: trial)")
    add("--table", action="store_true", help="print the table as CSV, and its notes to stderr")
    options.add_model_options(parser, several=True)
    options.add_sampler_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if args.by and args.folds is None:
        raise InputError("--by goes with --folds. Add, say, --folds 5.")
    if any(map(is_saved_fit, args.files)):
        for name in FITTING_OPTIONS:
            if getattr(args, name) is not None:
                option = name.replace("_", "-")
                raise InputError(f"--{option} needs trials; saved fits are ranked as they are.")
        _print(compare(load_fits(args.files)), args.table)
        return 0
    models = options.models_from(args, args.kernel or list(KERNELS), args.dimensions or ["auto"])
    table = _fit_and_rank(args, models)
    _print(table, args.table)
    return FAILED if len(table) < len(models) else 0  # a warning has said which failed, and why


def _fit_and_rank(args: argparse.Namespace, models: dict[str, Model]) -> pd.DataFrame:
    trials = mix(judgments_from(args))
    folder = output_folder(args.output or f"{study_name(args.files)}-fits")
    for name in models if args.output else ():
        output_file(folder / f"{name}.nc", "fit.nc", args.files)
    settings = options.sampler_settings(args)
    settings["folder"] = folder / "kept"
    tell(f"{trials}\nFitting {', '.join(models)}; each fit is kept in {folder / 'kept'}")
    if args.folds is not None:
        found = cross_validate(models, trials, folds=args.folds, by=args.by or "trial", **settings)
        tell(f"Seed {found.seed}.")
        return found.table
    with own_verdicts():  # `compare` warns of the same fits
        fits = fit_models(models, trials, **settings)
    saved = save_together(fits, folder, replace=args.output is not None)
    command = shlex.join(["bayessim", "report", *map(str, saved)])
    tell(f"Seed {next(iter(fits.values())).info['seed']}. For figures and tables: {command}")
    return compare(fits)


def _print(table: pd.DataFrame, as_csv: bool) -> None:
    if as_csv:
        write_table(table, sys.stdout, index=True)
        tell("\n".join(table.attrs["notes"]))
    else:
        print_table(table.round(DECIMALS), table.attrs["notes"], digits="")
