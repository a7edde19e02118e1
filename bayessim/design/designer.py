"""Choosing the next trials."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayessim.arguments import check_switches, usable_seed, whole_number
from bayessim.design import request
from bayessim.design.balanced import fill_balanced
from bayessim.design.draws import predictor_of, prior_from_features, with_new_stimuli
from bayessim.design.heuristic import HEURISTIC_DRAWS, fill_heuristic
from bayessim.design.normal_approximation import AIMS, APPROXIMATION_DRAWS, NormalApproximation
from bayessim.design.pair_design import fill_pairs, pairs_to_rate, rating_task_of
from bayessim.design.pairs import Float32Similarities, PairSimilarities
from bayessim.design.partial_batch import PartialBatch
from bayessim.design.search import GreedySearch
from bayessim.embedding.embedding_model import Model
from bayessim.embedding.results.estimates import EmbeddingEstimate
from bayessim.embedding.results.task_results import TaskEstimate
from bayessim.errors import InputError
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.group_contrast import GroupContrast
from bayessim.judgments.base.labelled_rows import LabelledRows
from bayessim.judgments.mixed import parts_of
from bayessim.judgments.unanswered import unrated
from bayessim.similarity.lookup import positions
from bayessim.tables.labels import check_spelling
from bayessim.tables.limits import check_stimulus_count
from bayessim.trials import MAX_REFERENCES, Displays, TrialType, asked_type
from bayessim.wording import quote_some

STRATEGIES = ("search", "heuristic", "random")
MAX_DESIGNED = 1_000_000


def design_trials(
    fit: Estimate | Model | Iterable[object],
    n_trials: int | Mapping[str, int],
    *,
    n_references: int = 8,
    n_select: int = 2,
    ranked: bool = True,
    odd_one_out: bool = False,
    quadruple: bool = False,
    rating: bool = False,
    strategy: str = "search",
    aim: str | tuple[str, str] | Mapping[str, float] = "similarity",
    group: str | None = None,
    participant: str | None = None,
    costs: Mapping[str, float] | None = None,
    new_stimuli: Iterable[object] = (),
    max_appearances: int | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """The next trials, as a table with shuffled screen positions and empty answer columns.

    Args:
        fit: A fit. Before there is any data, the list of stimuli: no trial is then better than
            another, so every strategy gives random ones that cover the stimuli evenly. Or a
            `Model` with features, whose prior then guides the first trials on all its stimuli.
        n_trials: How many in all, or for each group, as in `{"novice": 60, "expert": 40}`.
        n_references, n_select, ranked, odd_one_out, quadruple: The trial type.
        rating: Design pairs to rate instead, for a fit that has ratings.
        strategy: "search" takes the trials that gain most together; "heuristic" is Roads and
            Mozer's section 5.3; "random" covers the stimuli evenly.
        aim: What the search is to pin down: the "similarity" matrix, or all "parameters" alike.
            Or a contrast of groups: two, as in `("expert", "novice")`, or a dict of weights.
        group: Who will answer. By default all groups of the fit: the search gives each trial to
            the group that it gains most from, and the other strategies split the trials evenly.
        participant: Design for this person, under their own weights. By default the trials are
            for somebody new, who is taken to be typical of their group.
        costs: Each group's price of a trial. The search then goes by gain for the money.
        new_stimuli: Labels to bring into the study. Those that the fit knows are passed over. A
            fit with features takes new stimuli through `with_stimuli` instead.
        max_appearances: The most trials of this table in which any one stimulus may be shown.
        seed: The same seed and fit give the same table.
    """
    request.one_of("strategy", strategy, STRATEGIES)
    if not (aimed := isinstance(aim, Mapping | tuple | list)):
        request.one_of("aim", aim, AIMS)
    rng = np.random.default_rng(usable_seed(seed))
    if isinstance(fit, Model):
        fit = prior_from_features(fit, _shares(n_trials, group, None)[0], rng)
    estimate = fit if isinstance(fit, Estimate) else None
    known = estimate.stimuli if estimate else _listed_stimuli(fit)
    added = sorted(set(request.label_list("new_stimuli", new_stimuli)) - set(known))
    if added and isinstance(estimate, EmbeddingEstimate) and estimate.specification.known:
        raise InputError(
            f"The model has no features of {quote_some(added)}, so it could not fit their trials. "
            "Add their rows with fit.with_stimuli(table) (--features)."
        )
    stimuli = (*known, *added)
    check_stimulus_count(len(stimuli), "The design")
    if added or not estimate:
        check_spelling(sorted(stimuli), "stimuli")
    check_switches(rating=rating)
    if rating and (odd_one_out or quadruple or strategy == "heuristic"):
        raise InputError("rating=True goes with no other trial type, nor strategy='heuristic'.")
    kind = (
        asked_type(len(stimuli), n_references, n_select, ranked, odd_one_out, quadruple)
        if not rating
        else None
    )
    task = rating_task_of(estimate) if rating and estimate and strategy != "random" else None
    if kind and isinstance(estimate, TaskEstimate) and strategy != "random":
        estimate.warn_of_choices()

    searching = estimate is not None and strategy == "search"
    among = estimate.groups if estimate else None
    if estimate and participant is not None:
        among = tuple(filter(None, estimate.predictor.groups_of(participant)))
    groups, total, quotas = _shares(n_trials, group, among)
    target = _contrast(aim, estimate if searching else None, groups) if aimed else str(aim)
    if costs is not None and not (searching and quotas is None and len(groups) > 1):
        raise InputError(
            "costs guide the search in sharing trials among the groups of a fit. Here there is no "
            "such choice to make: leave costs out, and give n_trials for each group if you like."
        )
    prices = request.by_group("costs", 1 if costs is None else costs, groups, groups)
    if quotas is None:
        free = searching and estimate and (estimate.predictor.groups_differ or np.ptp(prices) > 0)
        quotas = np.full(len(prices), total) if free else request.even_split(total, len(prices))
    if max_appearances is not None:
        max_appearances = whole_number("max_appearances", max_appearances, 1)
    batch = PartialBatch(len(stimuli), kind.width if kind else 2, total, max_appearances, quotas)

    if not estimate or strategy == "random":
        fill_balanced(batch, rng)
    else:
        predictor = predictor_of(estimate, APPROXIMATION_DRAWS if searching else HEURISTIC_DRAWS)
        predictor = with_new_stimuli(predictor.seen_by(participant), added, rng)
        if searching:
            normal = NormalApproximation(Float32Similarities(predictor, groups), target, rng)
            if task:
                fill_pairs(normal, task, batch, prices, rng)
            elif kind:
                GreedySearch(normal, kind, batch, prices, rng).fill()
        elif kind:
            fill_heuristic(batch, PairSimilarities(predictor, groups), kind, rng)
    table = (
        _table(batch, kind, stimuli, groups, rng)
        if kind
        else _pair_table(batch, estimate, stimuli, groups, rng)
    )
    return table if participant is None else table.assign(participant=str(participant))


def _contrast(aim: Any, fit: Estimate | None, groups: tuple[str, ...]) -> np.ndarray:
    """Its weight for each of the groups to design for."""
    if fit is None or not fit.predictor.groups_differ:
        raise InputError(
            "To aim at a contrast, give a fit in which groups can differ, and strategy='search'."
        )
    if not isinstance(aim, Mapping) and len(aim) != 2:
        raise InputError(f"aim is {aim!r}. Give two groups, or a dict of weights on the groups.")
    group, other = (aim, None) if isinstance(aim, Mapping) else aim
    weights = dict(GroupContrast.of(fit.groups, group, other).terms)
    if lacking := [name for name in weights if name not in groups]:
        raise InputError(
            f"The contrast needs {quote_some(lacking)}, for whom nothing is being designed. Leave "
            "out group= and participant=, and give n_trials for each group, which may be 0."
        )
    return np.array([weights.get(name, 0.0) for name in groups])


def _listed_stimuli(given: object) -> tuple[str, ...]:
    if isinstance(given, str | os.PathLike | pd.DataFrame | LabelledRows):
        raise InputError(
            f"design_trials needs a fit or a list of stimuli, not a {type(given).__name__}. Open a "
            "saved fit with bayessim.load(path), or fit trials with Model().fit(trials)."
        )
    return tuple(sorted(request.label_list("The first argument, if not a fit,", given)))


def _shares(
    n_trials: int | Mapping[str, int], group: str | None, known: tuple[str, ...] | None
) -> tuple[tuple[str, ...], int, np.ndarray | None]:
    """The groups to design for, the number of trials, and each group's if the user has set them."""
    quotas = None
    if isinstance(n_trials, Mapping):
        if group is not None:
            raise InputError("n_trials already names the groups. Leave out group.")
        groups = request.label_list("n_trials", n_trials.keys())
        quotas = np.array([whole_number(f"n_trials of {g!r}", n, 0) for g, n in n_trials.items()])
        n_trials = int(quotas.sum())
    elif group is not None:
        groups = request.label_list("group", [group])
    else:
        groups = known or ()
    if known is not None:
        positions(groups, known, "group")
    return groups, whole_number("n_trials", n_trials, 1, MAX_DESIGNED), quotas


def _table(
    batch: PartialBatch,
    kind: TrialType,
    stimuli: tuple[str, ...],
    groups: tuple[str, ...],
    rng: np.random.Generator,
) -> pd.DataFrame:
    group, chosen = (np.array(x) for x in zip(*batch.entries, strict=True))
    shown = np.full((len(chosen), MAX_REFERENCES + 1), -1)
    shown[:, : batch.width] = chosen
    nobody = np.full(len(shown), -1)
    displays = Displays(
        stimuli=stimuli,
        shown=shown,
        types=(kind,),
        type_index=np.zeros(len(shown), dtype=int),
        participants=(),
        participant=nobody,
        groups=groups,
        group=group if groups else nobody,
        rt_ms=np.full(len(shown), np.nan),
    )
    return with_shuffled_positions(displays, rng).to_frame()


def _pair_table(
    batch: PartialBatch,
    fit: Estimate | None,
    stimuli: tuple[str, ...],
    groups: tuple[str, ...],
    rng: np.random.Generator,
) -> pd.DataFrame:
    group, chosen = (np.array(x) for x in zip(*batch.entries, strict=True))
    table = pd.DataFrame(np.array(stimuli, dtype=object)[chosen], columns=["item1", "item2"])
    table = table.assign(group=np.array(groups, dtype=object)[group]) if groups else table
    rated = parts_of(fit.trials, "ratings") if fit else []
    return pairs_to_rate(unrated(table, rated[0].direction if rated else "similarity"), rng)


def with_shuffled_positions(displays: Displays, rng: np.random.Generator) -> Displays:
    shown = displays.shown.copy()
    for kind, rows in displays.by_type():
        options = slice(int(kind.has_query), kind.width)
        if kind.quadruple:  # the pairs stay together
            pairs = rng.permuted(shown[rows, options].reshape(-1, 2, 2), axis=2)
            swapped = rng.random((len(rows), 1, 1)) < 0.5
            shown[rows, options] = np.where(swapped, pairs[:, ::-1], pairs).reshape(-1, 4)
        else:
            shown[rows, options] = rng.permuted(shown[rows, options], axis=1)
    return replace(displays, shown=shown)
