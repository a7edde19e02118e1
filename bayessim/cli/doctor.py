"""`bayessim doctor`: whether this machine can fit."""

import argparse
from textwrap import indent

from bayessim.cli import options
from bayessim.cli.console import FAILED, tell


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = options.add_command(commands, "doctor", "check CmdStan, the compiler and the cache")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from bayessim.backend import health

    findings = health.findings()
    width = max(len(finding.name) for finding in findings)
    for finding in findings:
        mark = "ok" if finding.ok else "FAULT" if finding.needed else "note"
        lead = f"{mark:<6} {finding.name:<{width}}  "
        print(lead + indent(finding.detail, " " * len(lead)).lstrip())
    if faults := [finding.name for finding in findings if finding.needed and not finding.ok]:
        tell(f"Error: mend what is marked FAULT: {', '.join(faults)}.")
    return FAILED if faults else 0
