"""Tables that set a fit's predictions of one task beside the answers."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from bayessim.fitting.answer_model import Pairs
from bayessim.fitting.lapses import FLAGGED
from bayessim.fitting.predictive_checks import CHECK_DRAWS, replicated_row
from bayessim.fitting.structure import LEAST_DRAWS, LEAST_GAIN, MOST_TRIALS, MOST_VALUES
from bayessim.judgments.base.judgment_base import Judgments
from bayessim.likelihoods.task import SpaceDraws, Task
from bayessim.posterior.intervals import interval_ends
from bayessim.tables.cells import decode, frame_for_users

REPLICATES = 100
SHUFFLES = 5
LEAST_REPEATS = 2  # answers for each distinct pair, on average, for the pairs' means to be checked


class CheckedTask[J: Judgments](Task[J]):
    def log_predictive(self, space: SpaceDraws, data: Any) -> np.ndarray:
        result = np.empty(len(data))
        for rows, log_p in self.log_likelihood_chunks(space, data):
            result[rows] = logsumexp(log_p, axis=1) - np.log(log_p.shape[1])
        return result

    def predicted(self, space: SpaceDraws, data: Any) -> Any:
        return prediction_table(self, space, data)

    def score_table(self, space: SpaceDraws, data: Any) -> pd.DataFrame:
        """`chance_rmse` is that of always answering the fitted answers' mean."""
        answers, expected = self.pairs(data).value, self.expected(space, data)
        row = {
            "trials": len(data),
            "loss": -self.log_predictive(space, data).mean(),
            **errors(answers, expected, self.pairs(self.fitted).value.mean()),
        }
        return pd.DataFrame([row], [self.name])

    def participant_table(self, space: SpaceDraws, probability: float) -> pd.DataFrame:
        data = self.fitted
        few, pairs = space.thinned(CHECK_DRAWS), self.pairs(data)
        loss, expected, rows = -self.log_predictive(few, data), self.expected(few, data), {}
        for code, person in enumerate(data.participants):
            own = data.participant == code
            row: dict[str, Any] = {"trials": own.sum()}
            if data.groups:
                row["group"] = ", ".join(data.groups[g] for g in np.unique(data.group[own]))
            traits = self.traits_of(space, person)
            if (guessing := traits.pop("guessing", None)) is not None:
                row["p_guessing"] = guessing.mean()
                if "lapse" in traits:  # all of a guesser's answers are random
                    traits["lapse"] = np.where(guessing, 1, traits["lapse"])
            for name, draws in traits.items():
                row |= {name: draws.mean()} if name != "power" and draws.ndim == 1 else {}
                if name == "lapse":
                    row["lapse_low"], row["lapse_high"] = np.quantile(
                        draws, interval_ends(probability)
                    )
            mine = own[pairs.observation]
            row |= {"loss": loss[own].mean()}
            row |= errors(pairs.value[mine], expected[mine], pairs.value[mine].mean())
            row["fitted_correlation"] = row.pop("correlation")  # fitted to these very answers
            if row.get("p_guessing", 0) > FLAGGED:  # their expected answers vary only by chance
                row["fitted_correlation"] = np.nan
            times = getattr(data, "rt_ms", None)
            rows[person] = row | (
                {} if times is None else {"median_rt_ms": pd.Series(times[own]).median()}
            )
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("participant")

    def predictive_table(
        self, space: SpaceDraws, probability: float, seed: int | None
    ) -> pd.DataFrame:
        rng, data = np.random.default_rng(seed), self.fitted

        def statistics(answers: Any) -> dict[str, float]:
            means = pair_means(self.pairs(answers))
            repeated = means["size"].mean() >= LEAST_REPEATS
            spread = {"standard deviation of pairs' means": means["mean"].std()} if repeated else {}
            return self.statistics(answers) | spread

        simulated = pd.DataFrame(
            statistics(self.simulated(one, data, rng)) for one in singly(space)
        )
        table = {
            (self.name, name): replicated_row(
                np.array(observed), simulated[name].values, probability
            )
            for name, observed in statistics(data).items()
        }
        return pd.DataFrame.from_dict(table, orient="index").rename_axis(
            ["trial_type", "statistic"]
        )

    def finds_structure(self, space: SpaceDraws, total: np.ndarray | None) -> bool:
        """Whether left-out answers are predicted clearly better than with the labels shuffled.

        Guessing is no fair rival here: knowing how people use a scale beats it, without any space.
        """
        if space.n_draws < LEAST_DRAWS:
            return True
        rng, data = np.random.default_rng(0), self.fitted
        some = data[np.sort(rng.choice(len(data), min(len(data), MOST_TRIALS), replace=False))]
        few = space.thinned(min(CHECK_DRAWS, MOST_VALUES // len(some)))
        gains = np.empty(len(some))
        for rows, log_p in self.log_likelihood_chunks(few, some):
            gains[rows] = np.log(few.n_draws) - logsumexp(-log_p, axis=1)
        for _ in range(SHUFFLES):
            names = np.r_[rng.permutation(len(some.stimuli)), -1]
            gains -= self.log_predictive(few, replace(some, shown=names[some.shown])) / SHUFFLES
        return bool(gains.sum() > LEAST_GAIN + 2 * gains.std() * np.sqrt(len(gains)))


def prediction_table(task: Task, space: SpaceDraws, data: Any) -> pd.DataFrame:
    """A row for each pair of each observation."""
    pairs = task.pairs(data)
    columns = {"observation": pairs.observation}
    for name, labels in (("participant", data.participants), ("group", data.groups)):
        columns |= {name: decode(getattr(data, name)[pairs.observation], labels)} if labels else {}
    columns |= {"item1": decode(pairs.first, data.stimuli)}
    columns |= {"item2": decode(pairs.second, data.stimuli), task.ANSWER: pairs.value}
    return frame_for_users(pd.DataFrame(columns | {"expected": task.expected(space, data)}))


def singly[S: SpaceDraws](space: S, count: int = REPLICATES) -> Any:
    """Predictors of one draw each, evenly spaced."""
    few = space.thinned(count)
    return (few.take(np.array([draw])) for draw in range(few.n_draws))


def pair_means(pairs: Pairs) -> pd.DataFrame:
    """The `mean` and `size` for each distinct pair of two stimuli."""
    ends = np.sort([pairs.first, pairs.second], axis=0)
    two = ends[0] != ends[1]
    return pd.Series(pairs.value[two]).groupby(list(ends[:, two])).agg(["mean", "size"])


def errors(answers: np.ndarray, expected: np.ndarray, guess: float) -> dict[str, float]:
    varied = np.ptp(answers) > 0 and np.ptp(expected) > 0
    return {
        "rmse": np.sqrt(np.mean((answers - expected) ** 2)),
        "chance_rmse": np.sqrt(np.mean((answers - guess) ** 2)),
        "correlation": np.corrcoef(answers, expected)[0, 1] if varied else np.nan,
    }
