"""`bayessim report`: one HTML page for a fit or a comparison."""

import argparse

from bayessim.cli import options
from bayessim.cli.console import tell
from bayessim.cli.destinations import claimed, load_fits, output_file, study_name
from bayessim.cli.judgment_files import add_reading_options, judgments_from
from bayessim.report import write_report


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = options.add_command(
        commands,
        "report",
        "write one self-contained HTML page for a fit or a comparison",
        "Several fits of the same trials are compared, and the best is shown in full.",
    )
    add = parser.add_argument
    add("fits", nargs="+", metavar="FIT.nc", help="one or more saved fits")
    add("-o", "--output", metavar="PAGE.html", help="default: FIT.html here, or the next free name")
    add("--title", metavar="TEXT", help="the page's heading")
    add("--held-out", nargs="+", metavar="FILE", help="other trials, for scores and calibration")
    switch = argparse.BooleanOptionalAction
    add("--progress", action=switch, help="show a bar (default: in a terminal)")
    add = parser.add_argument_group("the stimuli").add_argument
    add("--stimuli", metavar="FILE", help="a table with a `stimulus` column and a row for each")
    add("--color", "--colour", metavar="COLUMN", help="its column to colour by")
    add("--labels", metavar="COLUMN", help="its column of names to show")
    add("--images", metavar="COLUMN", help="its column of image files, shown as thumbnails")
    add(
        "--properties",
        nargs="+",
        metavar="COLUMN",
        help="its categories or numbers to look for in the space (default: the first few)",
    )
    add_reading_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    inputs = [*args.fits, args.stimuli, *(args.held_out or ())]
    default = f"{study_name(args.fits)}.html"
    output_file(args.output, default, inputs)
    fits = load_fits(args.fits)
    with claimed(args.output, default) as path:
        write_report(
            fits,
            path,
            title=args.title,
            held_out=judgments_from(args, args.held_out) if args.held_out else None,
            stimuli=args.stimuli,
            color=args.color,
            labels=args.labels,
            images=args.images,
            properties=args.properties,
            progress=args.progress,
        )
    print(f"Saved to {path}")
    for name, fit in fits.items():
        if not fit.diagnose().converged:
            tell(f"Warning: {name} did NOT converge. The report says why.")
