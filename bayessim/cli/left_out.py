"""The options by which `bayessim fit` leaves people out."""

import argparse
import operator
import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from bayessim.errors import InputError

COLUMNS = (
    *("p_guessing", "agreement", "same_response", "same_position", "lapse"),
    *("better_than_chance", "median_rt_ms", "catch_passed", "trials"),
)
SIGNS = {
    "<=": (operator.le, "at most"),
    ">=": (operator.ge, "at least"),
    "<": (operator.lt, "below"),
    ">": (operator.gt, "above"),
}


class Rule(NamedTuple):
    column: str
    sign: str
    limit: float


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("leaving people out").add_argument
    add("--without", nargs="+", action="extend", default=[], metavar="PARTICIPANT", help="by name")
    add("--why", default="", metavar="TEXT", help="the reason for --without, for the methods")
    add(
        "--without-if",
        type=_rule,
        action="append",
        default=[],
        metavar="RULE",
        help="by a rule such as 'p_guessing>0.5', in quotes, which a first fit of everybody is "
        f"put to; may be repeated. It can use {', '.join(COLUMNS)}",
    )


def by_name(args: argparse.Namespace) -> dict[str, str]:
    if args.why and not args.without:
        raise InputError("--why gives the reason for --without. Name the people, or leave it out.")
    return dict.fromkeys(args.without, args.why)


def by_rules(people: pd.DataFrame, rules: Sequence[Rule]) -> dict[str, str]:
    """Everybody who meets a rule in any kind of judgment, with the first that they meet."""
    people = people.dropna(axis=1, how="all")
    found: dict[str, str] = {}
    for column, sign, limit in reversed(rules):
        if column not in people:
            raise InputError(
                f"--without-if asks for {column}, which this fit of these data lacks. Use "
                f"{', '.join(name for name in COLUMNS if name in people)}."
            )
        holds, words = SIGNS[sign]
        who = people.index[holds(people[column], limit)].get_level_values(-1)
        found |= dict.fromkeys(who, f"{column} was {words} {limit:g} in a first fit")
    return dict(sorted(found.items()))


def _rule(text: str) -> Rule:
    found = re.fullmatch(r"\s*(\w+)\s*([<>]=?)\s*(-?\d*\.?\d+)\s*", text)
    if not found or found[1] not in COLUMNS:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a rule such as 'agreement<0.1'. Put it in quotes, and use one of "
            f"{', '.join(COLUMNS)}"
        )
    return Rule(found[1], found[2], float(found[3]))
