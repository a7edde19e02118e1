"""Differences between groups, with intervals that allow for differences between people."""

from collections.abc import Callable, Iterable, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayessim.answers import compared, pair_draws
from bayessim.attributes import TableOfAttributes
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.geometry.full_weights import RATIO_NOTE, require_two_dimensions
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit, pair_positions
from bayessim.fitting.group_contrast import Compared
from bayessim.noted import noted
from bayessim.similarity.lookup import positions
from bayessim.structure.category_labels import read_categories

type Pairs = Iterable[tuple[Any, Any]]
type Ends = tuple[np.ndarray, np.ndarray]


def attention_contrast(
    fit: Fit,
    group: Compared,
    other: str | None = None,
    *,
    along: TableOfAttributes | None = None,
    probability: float = 0.9,
    ignore_individuals: bool = False,
    between_dimensions: bool = False,
) -> pd.DataFrame:
    """log(group's full weight / other's) on each dimension that matters; likewise for sensitivity.

    A full weight includes sensitivity, so a noisier group has a lower one on every dimension.
    `between_dimensions=True` gives the difference of each two dimensions, in which that cancels.

    The fit must have weights for each participant, nested in groups, as by default. Any other
    takes a group's members to be all alike, and is refused unless `ignore_individuals` is set.

    Args:
        group, other: Two groups, or two levels of a crossed factor. Or in place of both, a dict of
            weights on the groups that sum to 0.
        along: A table of the stimuli's properties. The rows are then for the direction in which
            each grows; with `between_dimensions`, against the directions across it.

    Columns:
        mean, sd, low, high: The log ratio, with its central interval.
        p_positive: The probability that `group` has the greater value.
    """
    contrast, notes = compared.checked(fit, group, other, ignore_individuals)
    if not isinstance(fit, EmbeddingFit):
        raise InputError("Only an embedding has attention. Use bs.similarity_contrast().")
    ratios, meaning = {}, f"Log ratios, {contrast.words}: 0 is no difference."
    if along is not None:
        frame = compared.Frame(fit)
        if between_dimensions:
            require_two_dimensions(len(frame.used))
        logs = np.tensordot(contrast.weights, fit.predictor.group_log_weights, 1)
        for name, direction in frame.directions(along).items():
            own, across = frame.log_weights_along(logs, direction)
            ratios[f"{name} - the rest" if between_dimensions else name] = (
                own - across * between_dimensions
            )
        notes += frame.notes
    elif between_dimensions or fit.weighting("group").attention:
        found = fit.log_ratio_draws(group, other, between_dimensions)
        ratios = {f"{found.columns.name} {name}": x.to_numpy() for name, x in found.items()}
    if between_dimensions:
        meaning = (
            f"Differences between two dimensions' log ratios, {contrast.words}. Above 0, the first "
            "side favours the first dimension over the second more than the other side does."
        )
    elif ratios and len(fit.dimensions_that_matter) > 1:
        meaning += f" {RATIO_NOTE} Pass between_dimensions=True for those."
    if fit.weighting("group").sensitivity and not between_dimensions:
        ratios["sensitivity"] = (np.log(fit.sensitivity().values) @ contrast.weights).ravel()
    if fit.weighting("participant") and fit.free_axes and along is None:
        notes.append(
            f"{fit.dimensions().orientation} Among axes that can rotate, a small difference along "
            "some other direction would look smaller still."
        )
    notes = list(dict.fromkeys([meaning, *notes, *fit.notes()]))
    return noted(compared.table(ratios, probability, "contrast"), notes)


def similarity_contrast(
    fit: Fit,
    group: Compared,
    other: str | None = None,
    pairs: Pairs | Mapping[str, Pairs] | None = None,
    *,
    categories: TableOfAttributes | Mapping[Any, Any] | None = None,
    with_noise: bool = False,
    probability: float = 0.9,
    ignore_individuals: bool = False,
) -> pd.DataFrame:
    """log(group's similarity / other's) for pairs of labels: by default, for all pairs.

    Fits, groups and columns are as for `attention_contrast`.

    Args:
        pairs: A list of pairs; or a dict of such lists, for the mean over each set of pairs and the
            difference of each two sets.
        categories: Each stimulus's category, for the sets "within" and "between" categories.
        with_noise: A noisier group finds all pairs more alike. By default that is taken out of an
            embedding, by giving all groups the same typical distance. True leaves it in.
    """
    contrast, notes = compared.checked(fit, group, other, ignore_individuals)
    predictor, meaning = fit.predictor, f"Log ratios of similarity, {contrast.words}"
    if isinstance(fit, EmbeddingFit) and fit.weighting("group").attention and not with_noise:
        predictor = compared.at_equal_size(fit.predictor)
        meaning += ", without any difference in noise"
    meaning += ": 0 is no difference."

    def chunks(first: np.ndarray, second: np.ndarray) -> Iterable[np.ndarray]:
        if not len(first):
            raise InputError("A list of pairs is empty. Name some, or leave it out for all.")
        for part in pair_draws.pair_chunks(len(first), predictor):
            yield np.sum(
                [
                    weight * predictor.group_log_similarity(first[part], second[part], name)
                    for name, weight in contrast.terms
                ],
                axis=0,
            )

    if categories is not None and pairs is not None:
        raise InputError("categories= already says which pairs. Give it or pairs, not both.")
    if categories is not None:
        return noted(
            _of_sets(_by_category(fit, categories), chunks, probability), [meaning, *notes]
        )
    if isinstance(pairs, Mapping):
        sets = {str(name): pair_positions(own, fit.stimuli) for name, own in pairs.items()}
        return noted(_of_sets(sets, chunks, probability), [meaning, *notes])
    if pairs is None:
        ends = pair_draws.all_pairs(np.arange(len(fit.stimuli)), "Name the pairs that you need.")
    else:
        ends = pair_positions(pairs, fit.stimuli)
    table = pd.concat(compared.signed(x, probability) for x in chunks(*ends))
    meaning += (
        f" Each interval is for one pair, so about {1 - probability:.0%} of them exclude 0 by "
        "chance, often together."
    )
    return noted(pair_draws.with_labels(fit, *ends, table), [meaning, *notes])


def _by_category(fit: Fit, categories: Any) -> dict[str, Ends]:
    labels = read_categories(categories, fit.stimuli, None)
    first, second = pair_draws.all_pairs(np.arange(len(labels)), "Label fewer stimuli.")
    same = labels.to_numpy()[first] == labels.to_numpy()[second]
    place = positions(labels.index, fit.stimuli, "stimulus")
    sets = {"within": same, "between": ~same}
    return {name: (place[first[own]], place[second[own]]) for name, own in sets.items()}


def _of_sets(
    sets: dict[str, Ends], chunks: Callable[..., Iterable[np.ndarray]], probability: float
) -> pd.DataFrame:
    if not sets:
        raise InputError("The dict of pairs is empty. Name some sets, or leave it out for all.")
    means = {
        name: np.sum([x.sum(axis=0) for x in chunks(*ends)], axis=0) / len(ends[0])
        for name, ends in sets.items()
    }
    means |= {f"{a} - {b}": means[a] - means[b] for a, b in combinations(sets, 2)}
    return compared.table(means, probability, "pairs")
