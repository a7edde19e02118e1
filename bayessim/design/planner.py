"""From a pilot, or from assumptions, to a budget."""

import numpy as np

from bayessim.arguments import is_number, usable_seed, whole_number
from bayessim.design import request
from bayessim.design.assumptions import assumed_subjects
from bayessim.design.pay import ByGroup, Pay
from bayessim.design.pilot_forecast import forecast_from_pilot
from bayessim.design.study_plan import Plan
from bayessim.design.type_ranking import median_seconds
from bayessim.design.virtual_forecast import MOST_STIMULI, forecast_before_data
from bayessim.errors import InputError
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.fit import Fit
from bayessim.judgments.mixed import in_words, only_choices
from bayessim.posterior.intervals import interval_ends
from bayessim.similarity.subject import VirtualSubject
from bayessim.trials import TrialType, asked_type

STRATEGIES = ("search", "random")
MINUTES = 15
# Roads and Mozer's median times, with photographs of birds.
PAPER_SECONDS = {TrialType(2, 1, True): 3.06, TrialType(8, 2, True): 8.98}


def plan_study(
    fit: Fit | VirtualSubject | int,
    *,
    n_references: int = 8,
    n_select: int = 2,
    ranked: bool = True,
    odd_one_out: bool = False,
    quadruple: bool = False,
    strategy: str = "search",
    dimensions: int | None = None,
    accuracy: float | None = None,
    lapse: float | None = None,
    seconds: ByGroup = None,
    costs: ByGroup = None,
    minutes: float | None = None,
    overhead: float = 0,
    probability: float = 0.9,
    seed: int | None = None,
) -> Plan:
    """Forecast how a fit's correlation with the true similarities will grow with the trials.

    Args:
        fit: The fit of a pilot, or of the waves so far. Before there are any data, the number of
            stimuli, or a `VirtualSubject` who answers as you expect people to.
        n_references, n_select, ranked, odd_one_out, quadruple: The type of the trials to come.
        strategy: How they will be chosen: "search" or "random".
        dimensions: With a number of stimuli, along how many dimensions they differ.
        accuracy: With a number of stimuli, the share of random triplets in which people choose
            the nearer reference. By default 0.75.
        lapse: With a number of stimuli, the share of answers that are random. By default 0.05.
        seconds: The time of a trial, for all or for each group. By default the pilot's median or,
            before any data, Roads and Mozer's for 2-choose-1 and 8-choose-2.
        costs: The price of a worker hour, for all or for each group. With it, the groups share
            designed trials, and after a pilot random ones too, by gain for the money.
        minutes: The longest that one participant works on trials. Before any data, 15 by default.
        overhead: The minutes that each is paid on top, for consent, instructions and catch trials.
        probability: What the band covers.
        seed: The forecast rests on a sample of trials.
    """
    request.one_of("strategy", strategy, STRATEGIES)
    interval_ends(probability)
    rng = np.random.default_rng(usable_seed(seed))
    subjects, basis = _subjects(fit, dimensions, accuracy, lapse, rng)
    if isinstance(fit, Fit):
        if (pilot := only_choices(fit.trials)) is None:
            raise InputError(
                f"plan_study forecasts from choices alone, and this fit is of "
                f"{in_words(fit.trials)}. For its state so far, use bs.expected_correlation(fit)."
            )
        count, groups, usual = len(fit.stimuli), fit.groups, median_seconds(pilot)
    else:
        count, groups, usual = len(subjects[0].stimuli), tuple(subjects[0].attention), PAPER_SECONDS
        minutes = MINUTES if minutes is None else minutes
    kind = asked_type(count, n_references, n_select, ranked, odd_one_out, quadruple)
    seconds = usual.get(kind) if seconds is None else seconds
    if seconds is None and (costs is not None or minutes is not None):
        raise InputError(f"To count hours and pay, say how long each {kind} trial takes: seconds=.")
    pay = Pay.checked(groups, seconds, costs, minutes, overhead)
    prices = [*pay.units.values()][-1]
    information: list[np.ndarray] = []
    if isinstance(fit, Fit):
        curve = forecast_from_pilot(fit, kind, strategy, prices, costs is not None, rng)
        basis = f"The correlation with the truth is now about {curve.correlation()[0].min():.3f}."
    else:
        curve, *information = forecast_before_data(subjects, kind, strategy, prices, rng)
    description = f"{'designed' if strategy == 'search' else 'random'} {kind} trials"
    return Plan(description, basis, groups, curve, pay, probability, *information)


def _subjects(
    given: Fit | VirtualSubject | int,
    dimensions: int | None,
    accuracy: float | None,
    lapse: float | None,
    rng: np.random.Generator,
) -> tuple[list[VirtualSubject], str]:
    """Who stands for the participants, with a sentence that says so; nobody if there is a fit."""
    if is_number(given):
        count = whole_number("The number of stimuli", given, 4, MOST_STIMULI)
        return assumed_subjects(count, dimensions, accuracy, lapse, rng)
    if isinstance(given, Estimate) and not isinstance(given, Fit):
        raise InputError(
            "A plan needs the uncertainty that a pilot's answers leave, and neither a point "
            "estimate nor draws from a prior have that. Use Model.fit(), or give the number of "
            "stimuli."
        )
    if not isinstance(given, Fit | VirtualSubject):
        raise InputError(
            f"plan_study needs a fit, a number of stimuli or a VirtualSubject, not a "
            f"{type(given).__name__}. Open a saved fit with bayessim.load(path)."
        )
    if any(value is not None for value in (dimensions, accuracy, lapse)):
        raise InputError(
            "dimensions, accuracy and lapse go with a number of stimuli. A fit or a virtual "
            "subject has its own, so leave them out."
        )
    if isinstance(given, Fit):
        return [], ""
    whole_number("The subject's number of stimuli", len(given.stimuli), 4, MOST_STIMULI)
    return [given], f"It assumes that people answer as this one does: {given!r}."
