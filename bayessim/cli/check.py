"""`bayessim check`: what a file holds."""

import argparse
import io
import sys

from bayessim.cli import options
from bayessim.cli.destinations import is_saved_fit
from bayessim.cli.fit import print_fit
from bayessim.loading import load
from bayessim.trials import write_table


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = options.add_command(commands, "check", "read trials and say what they hold")
    options.add_trial_files(parser, also="; or one saved fit")
    parser.add_argument("--table", action="store_true", help="print the trial table as CSV instead")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    fit = load(args.files[0]) if len(args.files) == 1 and is_saved_fit(args.files[0]) else None
    trials = options.trials_from(args) if fit is None else fit.trials
    if args.table:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # a file to read back, whatever the locale
        write_table(trials.to_frame(), sys.stdout)
        return
    print(trials)
    if fit is not None:
        print()
        print_fit(fit)
