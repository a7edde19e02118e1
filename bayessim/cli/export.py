"""`bayessim export`: a fit's tables as CSV files, for R or a spreadsheet."""

import argparse
import textwrap
from pathlib import Path

from bayessim.answers import export_tables
from bayessim.answers.tables import export_notes
from bayessim.backend.disk import write_output
from bayessim.cli import options
from bayessim.cli.destinations import load_fits, study_name


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = options.add_command(
        commands,
        "export",
        "write a fit's tables as CSV files, for R or a spreadsheet",
        "Files of the same names in the folder are replaced.",
    )
    add = parser.add_argument
    add("fit", metavar="FIT.nc", help="a saved fit")
    add("-o", "--output", metavar="FOLDER", help="default: FIT-tables here")
    add("--group", metavar="NAME", help="the stimuli as this group sees them")
    add("--stimuli", nargs="+", metavar="LABEL", help="only these")
    add("--draws", type=int, default=False, metavar="N", help="also long tables of N draws")
    add("--scaled", action="store_true", help="similarities with a diagonal of 1")
    add("--probability", type=float, default=0.9, metavar="P", help="of intervals; default: 0.9")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    [fit] = load_fits([args.fit]).values()
    folder = Path(args.output or f"{study_name([args.fit])}-tables").expanduser()
    settings = {name: getattr(args, name) for name in ("group", "probability", "scaled")}
    paths = export_tables(fit, folder, args.stimuli, draws=args.draws, **settings)
    written = f"From {Path(args.fit).name}: {', '.join(path.name for path in paths)}."
    notes = [textwrap.fill(note, 96) for note in (written, *export_notes(fit, **settings))]
    write_output(folder / "notes.txt", "\n\n".join([repr(fit), *notes]).encode() + b"\n")
    print(f"Saved {len(paths)} tables to {folder}. Its notes.txt says how to read them.")
