"""The `bayessim` command. Each subcommand is a module with an `add_parser`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from bayessim import __version__
from bayessim.cli.console import run_cleanly

COMMANDS = (
    "demo",
    "check",
    "fit",
    "compare",
    "report",
    "export",
    "plan",
    "design",
    "study",
    "doctor",
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code."""
    return run_cleanly(lambda: _run(sys.argv[1:] if argv is None else argv))


def _run(argv: Sequence[str]) -> int | None:
    # Imports take seconds, so only the command that runs is imported, and only once Ctrl-C is safe.
    parser = _parser([name for name in argv[:1] if name in COMMANDS] or COMMANDS)
    args = parser.parse_args(argv)
    if args.command is None:
        parser.print_help(sys.stderr)
        return 2
    return args.run(args)


def _parser(names: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bayessim",
        description="Bayesian psychological embeddings from similarity judgments.",
        epilog="`bayessim COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"bayessim {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command")
    for name in names:
        import_module(f"bayessim.cli.{name}").add_parser(commands)
        commands.choices[name].allow_abbrev = False  # else a new option could break a script
    return parser
