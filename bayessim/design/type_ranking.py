"""Which trial type tells most for the time that it takes."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayessim.arguments import usable_seed
from bayessim.design import request
from bayessim.design.designer import design_trials
from bayessim.design.draws import predictor_of
from bayessim.design.gain import MOST_DRAWS, information_gain
from bayessim.errors import InputError
from bayessim.fitting.estimate import Estimate
from bayessim.judgments.mixed import parts_of
from bayessim.trials import ODD_ONE_OUT, QUADRUPLE, Displays, TrialType, asked_type

RATING = "rating"


def rank_trial_types(
    fit: Estimate,
    seconds: Mapping[str, float] | None = None,
    *,
    strategy: str = "search",
    group: str | None = None,
    n_trials: int = 50,
    seed: int | None = None,
) -> pd.DataFrame:
    """Trial types by information per second, best first.

    Args:
        fit: A fit.
        seconds: How long each type takes, as in `{"2-choose-1": 3.1, "8-choose-2": 9.0,
            "5-choose-2 unranked": 6, "odd-one-out": 3.5, "rating": 2.5}`. By default the types of
            the fitted trials and ratings, at their median response times.
        strategy, group, n_trials, seed: For the design of each type whose mean gain is taken.
    """
    predictor_of(fit, MOST_DRAWS)
    if not isinstance(seconds, Mapping | None):
        raise InputError(f"seconds is {seconds!r}. Give a dict such as {{'8-choose-2': 9.0}}.")
    times: dict[Any, float] = {}
    if seconds is None:
        times, count = _fitted_seconds(fit)
    for name, time in (seconds or {}).items():
        if _named_type(name) in times:
            raise InputError(f"seconds names the type {_named_type(name)} twice. Keep one.")
        times[_named_type(name)] = request.positive(f"seconds of {name!r}", time)
    if not times or (seconds is None and len(times) < count):
        raise InputError(
            "Not every trial type has a response time. Say how long each takes, as in "
            "seconds={'2-choose-1': 3.1, '8-choose-2': 9.0}."
        )
    for kind in times.keys() - {RATING}:
        asked_type(len(fit.stimuli), **vars(kind))
    asked: list[dict[str, Any]] = [{"rating": True} if x == RATING else vars(x) for x in times]
    options: dict[str, Any] = {"strategy": strategy, "group": group, "seed": usable_seed(seed)}
    gains = [
        information_gain(fit, design_trials(fit, n_trials, **kind, **options)).mean()
        for kind in asked
    ]
    table = pd.DataFrame({"seconds": times.values(), "nats": gains}, index=map(str, times))
    table["nats_per_second"] = table["nats"] / table["seconds"]
    return table.sort_values("nats_per_second", ascending=False).rename_axis("trial_type")


def median_seconds(trials: Displays) -> dict[TrialType, float]:
    """The median response time of each type that has any."""
    timed = {kind: trials.rt_ms[rows][trials.rt_ms[rows] > 0] for kind, rows in trials.by_type()}
    return {kind: float(np.median(times)) / 1000 for kind, times in timed.items() if len(times)}


def _fitted_seconds(fit: Estimate) -> tuple[dict[Any, float], int]:
    """The median times of the fitted types, ratings among them; and how many types there are."""
    times: dict[Any, float] = {}
    count = 0
    for part in parts_of(fit.trials, "trials"):
        times, count = times | median_seconds(part), count + len(part.types)
    for part in parts_of(fit.trials, "ratings"):
        timed, count = part.rt_ms[part.rt_ms > 0], count + 1
        times |= {RATING: float(np.median(timed)) / 1000} if len(timed) else {}
    return times, count


def _named_type(name: object) -> object:
    if isinstance(name, TrialType) or name == RATING:
        return name
    for kind in (ODD_ONE_OUT, QUADRUPLE):
        if name == str(kind):
            return kind
    pattern = r"(\d+)-choose-(\d+)(?: (ranked|unranked))?"
    found = isinstance(name, str) and re.fullmatch(pattern, name)
    if not found:
        raise InputError(
            f"{name!r} is not a trial type. Write, say, '8-choose-2', '5-choose-2 unranked', "
            "'odd-one-out', 'quadruple' or 'rating'."
        )
    return TrialType(int(found[1]), int(found[2]), found[3] != "unranked")
