"""`bayessim check`: what a file holds."""

import argparse
import io
import sys

from bayessim.cli import options
from bayessim.cli.destinations import is_saved_fit
from bayessim.cli.fit import print_fit
from bayessim.cli.judgment_files import add_judgment_files, judgments_from
from bayessim.errors import InputError
from bayessim.judgments.base.observations import shared_labels, warn_if_disconnected
from bayessim.judgments.mixed import spans
from bayessim.loading import load
from bayessim.trials import write_table
from bayessim.wording import counted


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = options.add_command(commands, "check", "read judgments and say what they hold")
    add_judgment_files(parser, also="; or one saved fit")
    parser.add_argument("--table", action="store_true", help="print the long table as CSV instead")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    fit = load(args.files[0]) if len(args.files) == 1 and is_saved_fit(args.files[0]) else None
    parts = judgments_from(args) if fit is None else [part for _, part, _ in spans(fit.trials)]
    if args.table:
        if len(parts) > 1:
            raise InputError("--table prints one kind of judgment. Name the files of one kind.")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # a file to read back, whatever the locale
        write_table(parts[0].to_frame(), sys.stdout)
        return
    print(*parts, sep="\n\n")
    if len(parts) > 1:
        print(f"\nTogether: {counted(len(shared_labels(parts).stimuli), 'stimulus', 'stimuli')}")
    warn_if_disconnected(parts)
    if fit is not None:
        print()
        print_fit(fit)
