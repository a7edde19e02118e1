"""`bayessim design`: the next batch of trials."""

import argparse
import io
import sys
from typing import Any

from bayessim.arguments import usable_seed
from bayessim.cli import options
from bayessim.cli.console import tell
from bayessim.cli.destinations import load_fits, output_file
from bayessim.cli.feature_files import add_features_option, feature_files
from bayessim.design import assign_trials, design_trials, expected_correlation, write_batch
from bayessim.design.batch_files import FORMATS, checked_format
from bayessim.design.designer import STRATEGIES
from bayessim.design.normal_approximation import AIMS
from bayessim.embedding.embedding_model import EmbeddingFit, Model
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit
from bayessim.tables.cells import header_key
from bayessim.trials import read_table
from bayessim.wording import counted, quote_some


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = options.add_command(
        commands,
        "design",
        "choose the next trials and hand them out",
        "For the first wave, give --stimuli or --features in place of a fit.",
    )
    add = parser.add_argument
    add("fit", nargs="?", metavar="FIT.nc", help="the fit of the waves so far")
    add("-n", "--trials", type=int, required=True, metavar="N", help="how many to design")
    add("--stimuli", metavar="FILE", help="a table with a column `stimulus`; new ones join a fit's")
    add_features_option(add, "the stimuli's features; with a fit, those of new stimuli")
    add("-o", "--output", metavar="FILE", help="a .csv or .json file (default: standard output)")
    add("--format", choices=FORMATS, help="json suits jsPsych (default: by the ending)")
    add("--seed", type=int, metavar="N", help="by default a fresh one, which is printed")

    add_trial_type(parser)
    add("--rating", action="store_true", help="design pairs to rate, in place of choices")

    add = parser.add_argument_group("choosing").add_argument
    add("--strategy", choices=STRATEGIES, default="search", help="default: search")
    add("--aim", choices=AIMS, default="similarity", help="of the search (default: similarity)")
    add("--contrast", nargs=2, metavar="GROUP", help="aim at the difference between two groups")
    add("--group", action="append", metavar="NAME", help="who will answer; several share evenly")
    add("--participant", metavar="NAME", help="design for this one of the fit's participants")
    add(
        "--cost",
        type=_price,
        action="append",
        metavar="GROUP=PRICE",
        help="a group's price of a trial; give one for each group",
    )
    add("--max-appearances", type=int, metavar="N", help="of any stimulus in the designed trials")

    add = parser.add_argument_group("handing out").add_argument
    add("--participants", type=int, metavar="N", help="split the trials among this many")
    add("--shared", type=int, default=0, metavar="N", help="how many of the trials go to everybody")
    add("--catch", type=int, default=0, metavar="N", help="catch trials for each participant")
    parser.set_defaults(run=run)


def add_trial_type(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("trial type").add_argument
    add("--references", type=int, metavar="N", help="how many are shown (default: 8)")
    add("--select", type=int, metavar="N", help="how many are selected (default: 2)")
    add("--unranked", action="store_true", help="the order of selection does not count")
    add("--odd-one-out", action="store_true", help="three stimuli and no query")
    add("--quadruple", action="store_true", help="a choice between two pairs")


def trial_type_options(args: argparse.Namespace) -> dict[str, Any]:
    typed = args.references is not None or args.select is not None or args.unranked
    if (args.odd_one_out or args.quadruple) and typed:
        flag = "--quadruple" if args.quadruple else "--odd-one-out"
        raise InputError(f"{flag} goes without --references, --select and --unranked.")
    return {
        "n_references": 8 if args.references is None else args.references,
        "n_select": 2 if args.select is None else args.select,
        "ranked": not args.unranked,
        "odd_one_out": args.odd_one_out,
        "quadruple": args.quadruple,
    }


def run(args: argparse.Namespace) -> None:
    _refuse_clashes(args)
    features = feature_files(args)
    inputs = [args.fit, args.stimuli, *features.values()]
    target = args.output and output_file(args.output, "batch.csv", inputs)
    format = checked_format(target or sys.stdout, args.format)
    stimuli = stimuli_in(args.stimuli) if args.stimuli else []
    fit = next(iter(load_fits([args.fit]).values())) if args.fit else None
    seed, groups = usable_seed(args.seed), list(dict.fromkeys(args.group or ()))
    shares = {g: len(range(i, args.trials, len(groups))) for i, g in enumerate(groups)}
    batch = design_trials(
        _with_features(fit, features) if features else stimuli if fit is None else fit,
        shares if shares and args.trials > 0 else args.trials,
        **trial_type_options(args),
        rating=args.rating,
        strategy=args.strategy,
        aim=args.contrast or args.aim,
        participant=args.participant,
        costs=dict(args.cost) if args.cost else None,
        new_stimuli=stimuli,
        max_appearances=args.max_appearances,
        seed=seed,
    )
    summary = f"Designed {counted(len(batch), 'trial')} with seed {seed}"
    if args.participants is not None:
        batch = assign_trials(
            batch, args.participants, shared=args.shared, catch=args.catch, seed=seed
        )
        summary += f"; {counted(len(batch), 'row')} for {counted(args.participants, 'participant')}"
    if not target and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a file to read back, whatever the locale
    write_batch(batch, target or sys.stdout, format)
    if isinstance(fit, Fit) and args.strategy != "random":
        _tell_state(fit)
    if fit is not None and (new := sorted(set(stimuli) - set(fit.stimuli))):
        tell(f"New to the study: {quote_some(new)}.")
    tell(f"{summary}{f', written to {target}' if target else ''}.")


def _with_features(fit: Fit | None, files: dict[str, str]) -> Model | Fit:
    if fit is None:
        return Model(features=files)
    if not isinstance(fit, EmbeddingFit):
        raise InputError("--features goes with the fit of an embedding. Leave it out.")
    lone = len(files) == len(fit.model.features or ()) == 1  # whatever the file's name
    return fit.with_stimuli(next(iter(files.values())) if lone else files)


def _tell_state(fit: Fit) -> None:
    for group, row in expected_correlation(fit).iterrows():
        tell(
            f"The fit's correlation with the truth{f' for {group}' if fit.groups else ''} is about "
            f"{row['mean']:.3f} (90%: {row['low']:.3f} to {row['high']:.3f})."
        )


def _refuse_clashes(args: argparse.Namespace) -> None:
    if not (args.fit or args.stimuli or args.features):
        raise InputError(
            "Name a saved fit or, for the first wave, a table with --stimuli or --features."
        )
    if args.stimuli and args.features:
        raise InputError("The rows of --features are the stimuli. Leave out --stimuli.")
    if args.participant is not None and not args.fit:
        raise InputError(
            "--participant names somebody in a fit. To split the trials, give --participants N."
        )
    if args.participant is not None and (args.participants or args.shared or args.catch):
        raise InputError(
            "--participant designs for one person. Leave out --participants, --shared and --catch."
        )
    typed = args.references or args.select or args.unranked or args.odd_one_out or args.quadruple
    if args.rating and typed:
        raise InputError("--rating goes without the options of a trial type.")
    if args.participants is None and (args.shared or args.catch):
        raise InputError("--shared and --catch are for each participant. Add --participants.")
    if args.cost and len(dict(args.cost)) < len(args.cost):
        raise InputError("--cost names a group twice. Keep one.")


def stimuli_in(file: str) -> list[str]:
    table = read_table(file)
    names = [name for name in table if header_key(name) == "stimulus"]
    if not names:
        raise InputError(
            f"{file} has no column 'stimulus', only {quote_some(table.columns)}. Put that header "
            "above the labels."
        )
    labels = table[names[0]]
    for place, label in labels[(labels == "") | labels.duplicated()].items():
        problem = f"{label!r} is listed again" if label else "the stimulus is empty"
        raise InputError(f"{file}, {table.index.name} {place}: {problem}. Remove the row.")
    return labels.tolist()


def _price(text: str) -> tuple[str, float]:
    group, _, price = text.rpartition("=")
    try:
        return group.strip(), float(price)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like expert=3") from None
