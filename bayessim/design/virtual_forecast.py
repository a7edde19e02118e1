"""A forecast before any data, from the study of a virtual subject.

The study runs in waves, with the real designer. In place of answers and a sampler, each wave adds
its Fisher information at the truth to a normal posterior of the coordinates, and the
posterior's mean errs as it would in a linear model with that information.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import log_expit

from bayessim.chunks import slices
from bayessim.design.balanced import fill_balanced
from bayessim.design.learning_curve import HORIZON, STEP, LearningCurve, log_error_of
from bayessim.design.normal_approximation import NormalApproximation
from bayessim.design.pairs import CHUNK_VALUES, Float32Similarities
from bayessim.design.partial_batch import PartialBatch
from bayessim.design.request import even_split
from bayessim.design.search import GreedySearch
from bayessim.design.true_information import information_about_embedding
from bayessim.embedding.embedding_model import Model
from bayessim.errors import InputError
from bayessim.fitting.predictor import Predictor
from bayessim.fitting.true_correlation import scored_pairs
from bayessim.similarity.subject import VirtualSubject
from bayessim.trials import TrialType

MOST_STIMULI = 2000
FEW_STIMULI = 25
FIRST_WAVE = 2.5  # nats that its answers can hold, for each coordinate
MOST_WAVES = 14  # each doubles the study
GOOD_ENOUGH = 0.98  # past this r, the error is taken to fall as 1 / trials
RANDOM_APPEARANCES = 200  # of each stimulus, in the displays that stand for a random wave
DESIGN_DRAWS = 100
REPLICATES = 12  # studies that share a wave's displays, but not its answers
MEAN_DRAWS = 16  # for the mean similarities of one of those; antithetic, so few are enough
FORECAST_ERROR = 0.1  # the forecast's own, in log(1 - r**2)


@dataclass(frozen=True)
class Waves:
    trials: np.ndarray  # (wave, group), so far
    correlation: np.ndarray  # (wave, replicate, group)
    person_information: np.ndarray  # for each group, from an average trial
    place_information: np.ndarray  # (stimulus, axis), likewise; see `_about_places`


def forecast_before_data(
    subjects: Sequence[VirtualSubject],
    kind: TrialType,
    strategy: str,
    prices: np.ndarray,
    rng: np.random.Generator,
) -> tuple[LearningCurve, np.ndarray, np.ndarray]:
    """The curve over all the subjects; a trial's information about a person of each group; and that
    about each subject's stimuli."""
    studies = [VirtualStudy(subject, kind, strategy, rng).run(prices) for subject in subjects]
    totals = [study.trials.sum(axis=1) for study in studies]
    end = HORIZON * max(total[-1] for total in totals)
    sizes = np.exp(np.arange(0, np.log(end), np.log1p(STEP)))
    errors, shares = [], []
    for study, total in zip(studies, totals, strict=True):
        # The odds of error, (1 - r**2) / r**2, fall about as 1 / trials, so their product with the
        # trials is what is interpolated, and held steady beyond the waves.
        error = log_error_of(study.correlation.clip(min=0.01))
        product = error - np.log(-np.expm1(error)) + np.log(total)[:, None, None]
        odds = _interpolated(sizes, total, product) - np.log(sizes)[:, None, None]
        errors.append(log_expit(odds))
        shares.append(_interpolated(sizes, total, study.trials / total[:, None]))
    error = np.hstack(errors)
    mean = np.log(np.exp(error).mean(axis=1))
    spread = np.hypot(error.std(axis=1), FORECAST_ERROR * -np.expm1(mean))
    trials = np.maximum.accumulate(sizes[:, None] * np.mean(shares, axis=0))
    curve = LearningCurve(*(np.insert(x, 0, 0, axis=0) for x in (trials, mean, spread)))
    of_people = np.mean([study.person_information for study in studies], axis=0)
    return curve, of_people, np.array([study.place_information for study in studies])


def _interpolated(sizes: np.ndarray, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Along axis 0, linearly in the logarithm of the size."""
    return np.apply_along_axis(lambda x: np.interp(np.log(sizes), np.log(known), x), 0, values)


class VirtualStudy:
    """The subject's attention weights are those of groups, and count as known."""

    def __init__(
        self, subject: VirtualSubject, kind: TrialType, strategy: str, rng: np.random.Generator
    ) -> None:
        self.subject, self.kind, self.strategy, self.rng = subject, kind, strategy, rng
        coordinates = subject.coordinates.to_numpy()
        self.z = coordinates - coordinates.mean(axis=0)
        dimensions = self.z.shape[1]
        self.weights = np.array(list(subject.attention.values()) or [np.ones(dimensions)])
        rates = subject.lapse.values() if isinstance(subject.lapse, dict) else [subject.lapse]
        self.lapse = float(np.mean([*rates]))
        variance = self.z.var(axis=0)
        if self.lapse == 1 or not (self.weights @ variance).all():
            raise InputError(
                "This subject's answers say nothing of the stimuli. Give it coordinates that "
                "differ, attention to them, and a lapse rate below 1."
            )
        # Few stimuli err together. But for designed trials, which compare near neighbours, a joint
        # normal overstates the error of real fits by more than separate blocks do.
        self.joint = strategy == "random" and len(self.z) < FEW_STIMULI
        blocks, size = (1, self.z.size) if self.joint else self.z.shape
        self.prior = np.diag(np.resize(1 / variance.clip(min=1e-9 * variance.max()), size))
        self.information = np.zeros((blocks, size, size))
        self.template = _template(subject, len(self.weights))

    def run(self, prices: np.ndarray) -> Waves:
        size = FIRST_WAVE * self.z.size / np.log(self.kind.n_outcomes)
        trials, so_far, correlations = np.zeros(len(self.weights)), [], []
        of_person = np.zeros((len(self.weights), *[self.z.shape[1] + 2] * 2))
        for wave in range(MOST_WAVES):
            count = max(size, trials.sum())
            searching = wave > 0 and self.strategy == "search"
            batch = self._searched(count, prices) if searching else self._random(count)
            group, shown = (np.array(x) for x in zip(*batch.entries, strict=True))
            repeats = count / len(shown)
            for code in np.unique(group):
                own = shown[group == code]
                truth = self.z, self.weights[code], self.subject.kernel, self.lapse
                found = information_about_embedding(*truth, own, self.kind, self.rng, self.joint)
                self.information += repeats * found[0]
                trials[code] += repeats * len(own)
                of_person[code] += repeats * found[1]
            so_far.append(trials.copy())
            correlations.append(self._correlations())
            if correlations[-1].mean(axis=0).min() > GOOD_ENOUGH:
                break
        information = of_person / trials[:, None, None], self._about_places() / trials.sum()
        return Waves(np.array(so_far), np.array(correlations), *information)

    def _about_places(self) -> np.ndarray:
        """Each stimulus's information on its principal axes, in units of the typical distance."""
        count, axes = self.z.shape
        blocks = self.information
        if self.joint:
            blocks = np.einsum("nanb->nab", blocks.reshape(count, axes, count, axes))
        weights = self.weights.mean(axis=0).clip(min=1e-12)
        unit = np.sqrt(2 * weights @ self.z.var(axis=0, ddof=1) / weights)
        return np.linalg.eigvalsh(blocks * unit * unit[:, None]).clip(min=1e-12)

    def _random(self, count: float) -> PartialBatch:
        """A sample of a wave's displays, as `_searched` gives too: each stands for several."""
        most = max(2000, RANDOM_APPEARANCES * len(self.z) // self.kind.width)
        batch = self._batch(min(count, most), even=True)
        fill_balanced(batch, self.rng)
        return batch

    def _searched(self, count: float, prices: np.ndarray) -> PartialBatch:
        even = not np.ptp(self.weights, axis=0).any() and not np.ptp(prices)
        batch = self._batch(min(count, max(120, 2 * len(self.z))), even)
        pairs = Float32Similarities(
            self._predictor(self._draws(1, DESIGN_DRAWS)), self.template.groups
        )
        normal = NormalApproximation(pairs, "similarity", self.rng)
        search = GreedySearch(normal, self.kind, batch, prices, self.rng)
        repeats = (1 - self.lapse) * count / batch.trials_left
        while batch.trials_left:
            search.take(repeats)
        return batch

    def _batch(self, count: float, even: bool) -> PartialBatch:
        groups = len(self.weights)
        total = max(round(count), groups)
        quotas = even_split(total, groups) if even else np.full(groups, total)
        return PartialBatch(len(self.z), self.kind.width, total, None, quotas)

    def _draws(self, replicates: int, count: int) -> np.ndarray:
        """(replicate, draw, stimulus, dimension), from the posteriors of so many studies."""
        covariance = np.linalg.inv(self.prior + self.information)
        truth = self.z.reshape(covariance.shape[:2])
        shrunk = np.einsum("sab,sb->sa", covariance @ self.information, truth)
        means = shrunk + self._noise(covariance @ self.information @ covariance, replicates, 1)
        noise = self._noise(covariance, replicates, count // 2)
        return (means + np.hstack([noise, -noise])).reshape(replicates, -1, *self.z.shape)

    def _noise(self, covariance: np.ndarray, *shape: int) -> np.ndarray:
        values, vectors = np.linalg.eigh(covariance)
        white = self.rng.normal(size=(*shape, *values.shape)) * np.sqrt(values.clip(min=0))
        return np.einsum("sab,...sb->...sa", vectors, white)

    def _correlations(self) -> np.ndarray:
        """(replicate, group): of the mean similarities with the true ones."""
        first, second = scored_pairs(len(self.z))
        fitted = self._predictor(self._draws(REPLICATES, MEAN_DRAWS))
        truth, found = self._predictor(self.z[None, None]), []
        for group in self.template.groups:
            means = [
                np.exp(fitted.group_log_similarity(first[part], second[part], group))
                .reshape(-1, REPLICATES, MEAN_DRAWS)
                .mean(axis=2)
                for part in slices(len(first), CHUNK_VALUES // fitted.n_draws)
            ]
            true = np.exp(truth.group_log_similarity(first, second, group))
            found.append(np.corrcoef(true.T, np.vstack(means).T)[0, 1:])
        return np.transpose(found)

    def _predictor(self, z: np.ndarray) -> Predictor:
        draws, labels = ("chain", "draw"), self.template.posterior.drop_dims(["chain", "draw"])
        if self.template.groups_differ:
            weights = np.broadcast_to(self.weights, (*z.shape[:2], *self.weights.shape))
            labels = labels.assign(attention=((*draws, "group", "dimension"), weights))
        else:
            z = z * self.weights[0] ** (1 / self.subject.kernel.quantiles()["rho"])
        return self.template.of(labels.assign(z=((*draws, "stimulus", "dimension"), z)))


def _template(subject: VirtualSubject, n_groups: int) -> Predictor:
    """A predictor with the subject's kernel and sizes. Its labels are only placeholders."""
    count, dimensions = subject.coordinates.shape
    row = np.arange(max(count, n_groups))
    shown = {"query": row % count, "ref1": (row + 1) % count, "ref2": (row + 2) % count}
    displays = pd.DataFrame(shown).assign(group=row % n_groups, n_select=1)
    model = Model.paper(subject.kernel, dimensions)
    return model.prior(displays, draws=1, seed=0).predictor
