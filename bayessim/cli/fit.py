"""`bayessim fit`: from a table to a saved, diagnosed posterior."""

import argparse
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bayessim.cli import left_out, options
from bayessim.cli.console import NOT_CONVERGED, own_verdicts, print_table, tell
from bayessim.cli.destinations import claimed, output_file, study_name
from bayessim.cli.feature_files import feature_files
from bayessim.cli.judgment_files import add_judgment_files, judgments_from
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit
from bayessim.judgments.mixed import Study, mix
from bayessim.loading import load
from bayessim.wording import quote_some


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = options.add_command(commands, "fit", "fit a model, give its verdict and save it")
    add_judgment_files(parser)
    parser.add_argument(
        "-o", "--output", metavar="FIT.nc", help="default: FILE-fit.nc here, or the next free name"
    )
    parser.add_argument("--start", metavar="FIT.nc", help="an earlier fit to start from")
    parser.add_argument(
        "--space",
        metavar="FIT.nc",
        help="fit category answers over this fit, and leave it as it is",
    )
    parser.add_argument(
        "--checkpoint",
        metavar="FOLDER",
        help="keep the work here as it is done, so that the same command resumes a killed fit",
    )
    parser.add_argument(
        "--strict", action="store_true", help="exit with 3 if the fit did not converge"
    )
    parser.add_argument(
        "--keep",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="further columns to store with the fit (default: only what the model used)",
    )
    left_out.add_options(parser)
    options.add_model_options(parser)
    options.add_sampler_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    dimensions = "auto" if args.dimensions is None else args.dimensions
    (model,) = options.models_from(args, [args.kernel or "exponential"], [dimensions]).values()
    default = f"{study_name(args.files)}-fit.nc"
    inputs = [*args.files, args.start, args.space, args.exemplars, args.covariates]
    inputs += feature_files(args).values()
    path = output_file(args.output, default, inputs)
    trials = mix(judgments_from(args))
    if unknown := [name for name in args.keep if name not in trials.further_columns]:
        raise InputError(
            f"--keep names {quote_some(unknown)}, but the further columns of these data are: "
            f"{quote_some(trials.further_columns, 20) or 'none'}."
        )
    without = left_out.by_name(args)
    start = load(args.start) if args.start else None
    tell(f"{trials}\nFitting; the result goes to {path}")
    with own_verdicts():
        settings = options.sampler_settings(args)
        if args.space:
            fitted = _categorising(args, trials, settings)
        else:
            fitted = partial(model.fit, trials, start=start, **settings)
        fit = _without_people(args, fitted, without)
    with claimed(args.output, default) as path:
        fit.save(path, keep=args.keep)
    print_fit(fit)
    print(f"\nSaved to {path}")
    tell(f"For figures and tables: bayessim report {shlex.quote(str(path))}")
    if fit.diagnose().converged:
        return 0
    tell("Warning: the fit did NOT converge. Follow the verdict's advice before you use it.")
    return NOT_CONVERGED if args.strict else 0


def _without_people(
    args: argparse.Namespace, fitted: Callable[..., Fit], named: dict[str, str]
) -> Fit:
    fit = fitted(without=named, checkpoint=args.checkpoint)
    if args.without_if and (found := left_out.by_rules(fit.participants(), args.without_if)):
        if not fit.diagnose().converged:
            tell("Warning: the first fit, which the rules were put to, did NOT converge.")
        tell(f"Fitting again without {quote_some(found)}")
        folder = args.checkpoint and Path(args.checkpoint, "without")
        return fitted(without=named | found, checkpoint=folder)
    if args.without_if:
        tell("Nobody meets a rule of --without-if.")
    return fit


def _categorising(
    args: argparse.Namespace, answers: Study, settings: dict[str, Any]
) -> Callable[..., Fit]:
    space = load(args.space)
    if answers.KIND != "categorisations" or not isinstance(space, EmbeddingFit):
        raise InputError("--space needs the fit of an embedding, and files of category answers.")
    others = ("kernel", "dimensions", "parameter", "features", "paper", "start", "checkpoint")
    taken = ["categories", "bias", "lapse", "guessing"]
    taken += ["seed", "draws", "target_accept", "cores", "progress"]
    taken += ["attention"] * (args.attention == "none")
    for name in (*others, *options.MODEL_OPTIONS, *settings):
        if name not in taken and getattr(args, name) not in (None, []):
            raise InputError(f"--{name.replace('_', '-')} does not go with --space. Leave it out.")
    own: dict[str, Any] = settings | {
        "bias": args.bias is not False,
        "lapse": args.lapse,
        "guessing": args.guessing,
    }
    own["attention"] = False if args.attention == "none" else None
    own["priors"] = options.priors_from(args)
    rival = args.categories or "exemplar"
    return lambda without, checkpoint: space.categorise(answers, rival, without=without, **own)


def print_fit(fit: Fit) -> None:
    print(f"{fit}\n\n{fit.diagnose()}")
    if isinstance(fit, EmbeddingFit) and fit.model.dimensions == "auto":
        print(f"\n{fit.dimensions()}")
    if isinstance(fit, EmbeddingFit) and fit.model.features:
        print("\nShare of the variance that the features account for, with 90% intervals:")
        print_table(fit.feature_shares())
    if isinstance(fit, EmbeddingFit) and fit.model.covariates:
        print("\nThe covariates' effects on log weights, with 90% intervals:")
        print_table(fit.covariate_effects())
    if len(parameters := fit.parameters()):
        print("\nParameters, with 90% intervals:")
        print_table(parameters)
