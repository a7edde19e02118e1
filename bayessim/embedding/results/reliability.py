"""How far a map can be trusted, in the figures that a reviewer asks for."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.stats import pearsonr

from bayessim.embedding.results import consensus, left_out
from bayessim.embedding.results.caveats import verdict_notes
from bayessim.embedding.results.estimates import EmbeddingPosterior
from bayessim.embedding.results.raw_answers import RawAnswers, codes, raw_answers
from bayessim.errors import InputError
from bayessim.fitting.true_correlation import MOST_DRAWS, draw_correlations
from bayessim.noted import listed, noted
from bayessim.posterior.intervals import interval_ends
from bayessim.similarity.distance import minkowski
from bayessim.wording import counted

SPLITS = 100
MOST_SPLIT_VALUES = 20_000_000
FEWEST_PEOPLE, FEWEST_PAIRS = 4, 10  # for split halves
TRUSTED = 0.8  # the correlation with the truth, below which a study is too small
TRUTH = "correlation with the truth"
COLUMNS = ["value", "low", "high", "chance", "ceiling"]
NOTES = {
    TRUTH: "The correlation with the truth is that of the fit's similarities with the true "
    "ones, as the posterior expects it. It holds if the model does.",
    "split halves": "Split halves correlate the mean raw answers of two random halves of the "
    "people, over the pairs that both judged. The map is more reliable, since it pools the pairs.",
    "accuracy": "Accuracy is that of the typical person's map on left-out trials. Its ceiling, "
    "the accuracy of a display's commonest answer, needs displays that "
    f"{left_out.LEAST_REPEATS} people saw.",
    "variance explained": "Variance explained is that of single left-out answers, by the typical "
    "person's map. Its ceiling is the share that people have in common.",
}


class Reliability(EmbeddingPosterior):
    def participants(self, probability: float = 0.9) -> pd.DataFrame:
        """A row for each participant: how they answered, and how well the fit describes them.

        In a mix, rows are indexed by kind and participant. `p_guessing` is the probability that
        they answered without regard to the stimuli. These columns need no model:

        Columns:
            agreement: The correlation of their answers with what the other people's predict. It
                is about 0 for somebody who guesses.
            same_response: The share of their ratings that have their commonest value.
            same_position: The share of their choices at their commonest place on the screen, if
                the file tells the places.
        """
        table = super().participants(probability)
        own = {
            name: consensus.participant_columns(raw)
            for name, raw in raw_answers(self)
            if raw.part.participants
        }
        found = pd.concat(own) if table.index.nlevels > 1 else own.popitem()[1]
        return table.assign(**found.reindex(table.index))

    def reliability(self, probability: float = 0.9) -> pd.DataFrame:
        """A row for each kind of judgment and measure: the correlation with the truth, split
        halves, accuracy or variance explained beside its `chance` and `ceiling`, and stress."""
        rows = {("all", TRUTH): _summary(self._truth_correlations, probability)}
        few = self.predictor.thinned(MOST_DRAWS)
        for name, raw in raw_answers(self):
            found = _split_halves(raw, probability) | left_out.measures(few, raw, probability)
            if not raw.of_choices:
                found["stress"] = {"value": self._shepard(raw).attrs["stress"]}
            rows |= {(name, measure): row for measure, row in found.items()}
        table = pd.DataFrame.from_dict(rows, orient="index").reindex(columns=COLUMNS)
        stress = (
            "Stress is Kruskal's stress-1 of the pairs' mean answers, in the "
            f"{counted(len(self.dimensions_that_matter), 'dimension')} of the map. It includes "
            "the noise of those means."
        )
        measures = {measure for _, measure in rows}
        notes = [x for measure, x in (NOTES | {"stress": stress}).items() if measure in measures]
        notes += [*filter(None, [self.too_small()]), *verdict_notes(self)]
        return noted(table.rename_axis(["kind", "measure"]), notes)

    def too_small(self) -> str | None:
        """A sentence, if the study is too small to trust its map."""
        if not (correlation := self._truth_correlations.mean()) < TRUSTED:
            return None
        return (
            "This study is too small to trust its map: its similarities are expected to correlate "
            f"with the true ones at only {correlation:.2f}. Collect more judgments, or use fewer "
            "stimuli."
        )

    def shepard(self, kind: str | None = None) -> pd.DataFrame:
        """The numbers of a Shepard plot, with a row for each judged pair.

        `observed` is the mean of its `answers`. `distance` lies between the mean positions, on the
        dimensions that matter. `disparity` is the nearest value to it that keeps the order of the
        observed ones. `kind` names a part of a mix, by default the first.
        """
        parts = dict(raw_answers(self))
        if kind is not None and kind not in parts:
            raise InputError(f"This fit has no kind {kind!r}. It has {listed(parts)}.")
        return self._shepard(parts[kind or next(iter(parts))])

    def _shepard(self, raw: RawAnswers) -> pd.DataFrame:
        pairs = pd.Series(raw.value).groupby([raw.first, raw.second]).agg(["mean", "size"])
        first, second = (pairs.index.get_level_values(level).to_numpy() for level in (0, 1))
        z = self.embedding().mean(("chain", "draw")).sel(dimension=self.dimensions_that_matter)
        rho = float(np.mean(self.predictor.kernel_values["rho"]))
        distance = minkowski(z.values[first] - z.values[second], None, rho)
        # Tied answers may take any order, which is Kruskal's primary approach and smacof's default.
        order = np.lexsort((distance, -raw.sign * pairs["mean"].round(10)))
        disparity = np.empty(len(order))
        disparity[order] = isotonic_regression(distance[order]).x
        labels = np.array(self.stimuli, dtype=object)
        table = pd.DataFrame(
            {
                "stimulus": labels[first],
                "other": labels[second],
                "observed": pairs["mean"].to_numpy(),
                "answers": pairs["size"].to_numpy(),
                "distance": distance,
                "disparity": disparity,
            }
        )
        stress = np.linalg.norm(distance - disparity) / np.linalg.norm(distance)
        titles = {"together": "Share of sorts in one pile", "distance": "Mean distance on a board"}
        answer = getattr(raw.model, "ANSWER", "preference over the other options")
        title = titles.get(answer, f"Mean {answer}")
        table.attrs = {"observed": title, "stress": np.nan if raw.of_choices else float(stress)}
        return table

    @cached_property
    def _truth_correlations(self) -> np.ndarray:
        """For the judged stimuli, and the mean over any groups."""
        return draw_correlations(self._sampled.thinned(MOST_DRAWS)).mean(axis=1).to_numpy()


def _split_halves(raw: RawAnswers, probability: float) -> left_out.Rows:
    person, rng, found = codes(raw.person), np.random.default_rng(0), []
    if (people := person.max() + 1) < FEWEST_PEOPLE:
        return {}
    for _ in range(np.clip(MOST_SPLIT_VALUES // len(raw), 20, SPLITS)):
        cell = 2 * raw.pair + rng.permutation(people)[person] % 2
        total, count = (
            np.bincount(cell, x, 2 * (raw.pair.max() + 1)).reshape(-1, 2)
            for x in (raw.standardised, None)
        )
        both = count.all(axis=1)
        halves = total[both] / count[both]
        if len(halves) < FEWEST_PAIRS:
            return {}
        found.append(pearsonr(*halves.T)[0] if np.ptp(halves, axis=0).all() else 0)
    plain = np.array(found)
    stepped_up = 2 * plain.clip(min=0) / (1 + plain.clip(min=0))
    return {
        "split halves": _summary(plain, probability),
        "split halves, Spearman-Brown": _summary(stepped_up, probability),
    }


def _summary(values: np.ndarray, probability: float) -> dict[str, float]:
    low, high = np.quantile(values, interval_ends(probability))
    return {"value": values.mean(), "low": low, "high": high}
