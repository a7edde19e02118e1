"""The twin of stan/parts/categories.stan: the exemplar model, and the prototype model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.errors import InputError
from bayessim.fitting.answer_model import Pairs
from bayessim.fitting.settings import DEFAULT, GIVEN, Setting, Settings
from bayessim.judgments import Categorisations
from bayessim.judgments.reading.intake import read_as
from bayessim.likelihoods.category_options import CategoryOptions
from bayessim.likelihoods.checks import CheckedTask, errors
from bayessim.likelihoods.stan_tables import Layout
from bayessim.likelihoods.task import SpaceDraws, runs
from bayessim.likelihoods.traits import Trait
from bayessim.similarity.distance import minkowski
from bayessim.similarity.lookup import table_positions
from bayessim.tables.cells import decode
from bayessim.tables.labels import recode

# Sensitivity is how far log similarity has fallen at the typical distance between two stimuli.
SENSITIVITY = Trait("sensitivity", "log", (np.log(5), 0.7), 0.25, precision=0.5)
SCALING = Trait("scaling", "log", (np.log(1.5), 0.6), 0.25, precision=0.4)
LAPSE = Trait("lapse", "logit", (-3.0, 1.2), 0.8, precision=0.01)
BIAS = Trait("bias", "log", (0.0, 0.5), 0.25, precision=0.05)
WEIGHT = Trait("weight", "log", (0.0, 1.0), 0.4, precision=0.02)
LEAST_SQUARE = 1e-10  # so that an exemplar's distance from itself has a gradient
LEAST_SUPPORT = 1e-200
EXPECTED_DRAWS = 400


class Chances(NamedTuple):
    """Some answers of one learner. `p` is (draw, stimulus, category), and `place` gives each
    answer's stimulus in it."""

    rows: np.ndarray
    place: np.ndarray
    categories: np.ndarray
    p: np.ndarray


class CategoryTask(CheckedTask[Categorisations]):
    """A pair is a stimulus and an exemplar. Its value is 1 if the answer was its category."""

    STAN_FILE, RANK = "categories", 3.5
    ANSWER = "same category"
    FIXED_IN_SEARCH = ("scaling",)
    TELLS_GUESSING = POOLS_PAIRS = True
    MOST_FIRST_AXES = 12

    @classmethod
    def resolve(cls, name: str, data: Any, lapse: bool | None) -> dict[str, Setting]:
        return {f"{name}_lapse": Setting(lapse is not False, DEFAULT if lapse is None else GIVEN)}

    @classmethod
    def resolve_link(
        cls, name: str, data: Any, options: Any, settings: Settings
    ) -> dict[str, Setting]:
        leads = settings["leading"] == name
        if leads and options.bias:
            raise InputError("Category answers have a bias for each response. Leave out bias=True.")
        axes = Setting("none", "nobody's attention fixes the axes")
        if leads:
            axes = Setting("none", "no other task shows the space")
        elif settings["attention"] == "participant" or settings["rho"] != 2:
            axes = Setting("all", "the axes cannot rotate")
        return (options.categories or CategoryOptions()).settings(name, data, axes)

    @classmethod
    def stan_data(cls, tasks: Sequence[Any], layout: Layout) -> dict[str, Any]:
        [task] = tasks  # a study joins all its category answers
        return _category_data(task, layout)

    @staticmethod
    def people(data: Categorisations) -> tuple[tuple[str, ...], np.ndarray]:
        """Counts that name nobody have the traits of their group."""
        if data.participants or len(data.groups) < 2:
            return data.participants, data.participant
        return data.groups, data.group

    def setting(self, what: str) -> Any:
        return self.settings[f"{self.name}_{what}"]

    @property
    def axes(self) -> tuple[int, ...]:
        """Those with a weight, from 1. A search turns them about, and so has none."""
        listed = self.setting("weighted_axes")
        if listed == "none" or self.search:
            return ()
        every = range(1, self.settings["dimensions"] + 1)
        return tuple(every if listed == "all" else map(int, listed.split(",")))

    def traits(self) -> Sequence[Trait]:
        weight = WEIGHT.along(f"{self.name}_dimension", self.axes)
        if self.setting("weighted_axes") == "all":  # the space's own, where people have theirs
            weight = replace(WEIGHT.along("dimension", self.axes), spread=0.0)
        bias = BIAS.along(f"{self.name}_category", self.fitted.categories)
        # A rate of their own would explain a guesser a second way, and chains would stick in one.
        shared = self.settings["guessing"] and self.fitted.participants and not self.leads
        lapse = replace(LAPSE, spread=0.0) if shared else LAPSE
        return [
            *[SENSITIVITY] * (not self.leads),
            *[SCALING] * self.setting("response_scaling"),
            *[lapse] * self.setting("lapse"),
            *[bias] * self.setting("response_bias"),
            *[weight] * bool(self.axes),
        ]

    def guesser(self, observations: np.ndarray) -> dict[str, tuple[float, float]]:
        """Any leaning towards the responses, with a product of sensitivity and scaling that hardly
        shows the stimuli. A task that leads has no sensitivity, so there all answers are lapses."""
        if self.leads:
            return {"lapse": (3.0, 1.0)}
        bias = {"bias": (0.0, 1.5)} if self.setting("response_bias") else {}
        if not self.setting("response_scaling"):
            return {"sensitivity": (np.log(0.15), 0.8)} | bias
        # Both are wide, so that a chain which lowers either one arrives here.
        return {"sensitivity": (np.log(0.4), 1.2), "scaling": (np.log(0.12), 1.0)} | bias

    @property
    def nanoseconds(self) -> float:
        data = self.fitted
        cells = len(runs(self.person, data.lesson, data.shown[:, 0]))
        return cells * (70.0 * data.shown.shape[1] + 100 * len(data.categories))

    def distances(
        self, space: SpaceDraws, row: int, traits: Mapping[str, np.ndarray], gap: np.ndarray
    ) -> np.ndarray:
        """For differences of coordinates as (..., draw, dimension). Unless the task leads, they
        are in the unit at which similarity is 1 / e."""
        weight, typical, rho = space.metric(row)
        if self.axes:
            weight = weight.copy()
            weight[:, np.array(self.axes) - 1] *= traits["weight"]
        distance = minkowski(gap, weight, rho)
        if self.leads:
            return distance
        distance *= traits["sensitivity"] / minkowski(typical, weight, rho)
        return np.sqrt(distance**2 + LEAST_SQUARE)

    def chances(
        self, space: SpaceDraws, data: Categorisations, rng: np.random.Generator | None = None
    ) -> Iterator[Chances]:
        place = table_positions(data, space.stimuli, "stimulus")
        for judge in self.judges(space, data, rng):
            own, z = judge.traits, space.places(judge.row)
            for lesson in runs(data.lesson[judge.observations]):
                rows = judge.observations[lesson]
                exemplars, categories, sizes = data.taught(rows[0])
                compared, starts = z[place[exemplars]], sizes.cumsum() - sizes
                if self.setting("model") == "prototype":
                    compared = np.add.reduceat(compared, starts) / sizes[:, None, None]
                    starts = np.arange(len(sizes))
                log_bias = np.log(own.get("bias", np.ones((1, len(self.fitted.categories)))))
                # A category that the fit has not seen has the mean bias.
                log_bias = np.column_stack([log_bias, log_bias.mean(axis=1)])
                log_bias = log_bias[:, recode(categories, data.categories, self.fitted.categories)]
                stimuli, index = np.unique(data.shown[rows, 0], return_inverse=True)
                for part in slices(len(stimuli), CHUNK_VALUES // compared.size):
                    gap = z[place[stimuli[part]]][:, None] - compared
                    distance = self.distances(space, judge.row, own, gap)
                    log_s = space.kernel_at(distance) if self.leads else -distance
                    support = np.add.reduceat(np.exp(log_s), starts, axis=1) + LEAST_SUPPORT
                    p = softmax(own.get("scaling", 1) * np.log(support) + log_bias.T, axis=1)
                    lapse = own.get("lapse", 0)
                    p = (1 - lapse) * p + lapse / len(sizes) + LEAST_SUPPORT
                    here = (part.start <= index) & (index < part.stop)
                    yield Chances(
                        rows[here], index[here] - part.start, categories, np.moveaxis(p, 2, 0)
                    )

    def log_likelihood_chunks(
        self, space: SpaceDraws, data: Categorisations
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for rows, place, categories, p in self.chances(space, data):
            log_p, response = np.log(p), categories.searchsorted(data.category[rows, 0])
            for part in slices(len(rows), CHUNK_VALUES // len(p)):
                yield rows[part], log_p[:, place[part], response[part]].T

    def mean_chances(self, space: SpaceDraws, data: Categorisations) -> np.ndarray:
        """(answer, category)"""
        result = np.zeros((len(data), len(data.categories)))
        for rows, place, categories, p in self.chances(space, data):
            result[rows[:, None], categories] = p.mean(axis=0)[place]
        return result

    def predicted(self, space: SpaceDraws, data: Categorisations) -> pd.DataFrame:
        return _by_stimulus(self.mean_chances(space, data), data)

    def unanswered(self, source: Any) -> Categorisations | None:
        """A table of stimuli, or of answers, is of people who learned the fitted exemplars."""
        if not isinstance(source, pd.DataFrame) or "stimulus" not in source:
            return None
        taught = self.fitted.exemplars
        if not {"response", *self.fitted.categories} & set(source):
            response = taught["category"].iat[0]
            if "group" in taught and "group" in source:
                firsts = taught.groupby("group", observed=True)["category"].first()
                response = source["group"].astype(str).map(dict(firsts)).fillna(response)
            source = source.assign(response=response, count=source.get("count", 1))
        if not self.fitted.lesson.any():  # it then holds for any group, or none
            taught = taught[["stimulus", "category"]].drop_duplicates()
        return read_as(Categorisations.KIND, source, exemplars=taught)

    def simulated(
        self, space: SpaceDraws, data: Categorisations, rng: np.random.Generator
    ) -> Categorisations:
        category = data.category.copy()
        for rows, place, categories, p in self.chances(space, data, rng):
            below = p[0].cumsum(axis=1)[place, :-1] < rng.random((len(rows), 1))
            category[rows, 0] = categories[below.sum(axis=1)]
        return replace(data, category=category)

    def pairs(self, data: Categorisations) -> Pairs:
        row, place = np.nonzero(data.shown[:, 1:] >= 0)
        same = data.category[row, place + 1] == data.category[row, 0]
        return Pairs(row, data.shown[row, 0], data.shown[row, place + 1], same.astype(float))

    def beside(
        self, data: Categorisations, closeness: pd.Series, stimuli: Sequence[str]
    ) -> pd.DataFrame:
        """For each stimulus and category that it is no exemplar of: the share of the answers, and
        the closeness of the nearest exemplar. Far ones may be anywhere, and would hide a clash."""
        shown, found = recode(data.shown, data.stimuli, stimuli), []
        for rows in runs(data.lesson):
            _, categories, sizes = data.taught(rows[0])
            shares = pd.crosstab(shown[rows, 0], data.category[rows, 0], normalize="index")
            shares = shares.reindex(columns=categories, fill_value=0)
            exemplars, starts = shown[rows[0], 1 : 1 + sizes.sum()], sizes.cumsum() - sizes
            ends = np.sort(np.meshgrid(exemplars, shares.index), axis=0)
            near = closeness.reindex(pd.MultiIndex.from_arrays(ends.reshape(2, -1))).to_numpy()
            nearest = np.fmax.reduceat(near.reshape(ends[0].shape), starts, axis=1)
            other = ~np.logical_or.reduceat(ends[0] == ends[1], starts, axis=1)
            found.append(np.column_stack([shares.to_numpy()[other], nearest[other]]))
        return pd.DataFrame(np.vstack(found))

    def expected(self, space: SpaceDraws, data: Categorisations) -> np.ndarray:
        p = self.mean_chances(space.thinned(EXPECTED_DRAWS), data)
        return np.take_along_axis(p, data.category[:, 1:], axis=1)[data.shown[:, 1:] >= 0]

    def score_table(self, space: SpaceDraws, data: Categorisations) -> pd.DataFrame:
        """The errors and `variance_explained` are of each stimulus's shares of the responses."""
        p, response = self.mean_chances(space, data), data.category[:, 0]
        shares = _by_stimulus(np.eye(p.shape[1])[response], data).to_numpy()
        expected = _by_stimulus(p, data).to_numpy()
        taught = expected > 0
        row = {
            "trials": len(data),
            "loss": -np.log(p[np.arange(len(p)), response]).mean(),
            "chance_loss": np.log(data.n_categories).mean(),
            "accuracy": np.mean(p.argmax(axis=1) == response),
            "chance_accuracy": np.mean(1 / data.n_categories),
            **errors(shares[taught], expected[taught], shares[taught].mean()),
        }
        row["variance_explained"] = 1 - (row["rmse"] / (row["chance_rmse"] or np.nan)) ** 2
        return pd.DataFrame([row], [self.name])

    def statistics(self, data: Categorisations) -> dict[str, float]:
        shares = _by_stimulus(np.eye(len(data.categories))[data.category[:, 0]], data)
        found = {"share of a stimulus's commonest response": shares.max(axis=1).mean()}
        row, place = np.nonzero(data.shown[:, 1:] == data.shown[:, :1])
        right = data.category[row, 0] == data.category[row, place + 1]
        return found | ({"accuracy on the exemplars": right.mean()} if len(row) else {})

    def sentence(self) -> str:
        exemplars = self.setting("model") == "exemplar"
        basis = "summed similarity to its exemplars" if exemplars else "similarity to its mean"
        name = "generalised context model (Nosofsky, 1986)" if exemplars else "prototype model"
        words = {"scaling": "response scaling", "lapse": "a rate of random answers (lapses)"}
        words |= {"bias": "response biases", "weight": "attention weights for this task"}
        own = ", ".join(words.get(x.name, x.name) for x in self.population.traits)
        decay = " Here similarity fell exponentially with distance." * (not self.leads)
        return (
            f"Category answers followed the {name}, in which a category is chosen by the "
            f"stimulus's {basis}.{decay}{f' We estimated {own}.' * bool(own)}"
        )


def _by_stimulus(values: np.ndarray, data: Categorisations) -> pd.DataFrame:
    """The mean of (answer, category) for each stimulus, within any groups."""
    codes = {"group": data.group} if len(data.groups) > 1 else {}
    table = pd.DataFrame(values, columns=pd.Index(data.categories, name="response"))
    table = table.groupby([*codes.values(), data.shown[:, 0]]).mean()
    names = {"group": data.groups, "stimulus": data.stimuli}
    levels = {
        name: decode(table.index.get_level_values(level).to_numpy(), names[name]).tolist()
        for level, name in enumerate([*codes, "stimulus"])
    }
    return table.set_axis(pd.DataFrame(levels).set_index(list(levels)).index)


def _category_data(task: CategoryTask, layout: Layout) -> dict[str, Any]:
    data, shown, row = task.fitted, layout.shown(task), layout.rows[task.name]
    learners = runs(row, task.person, data.lesson)
    first = np.array([own[0] for own in learners])
    places = layout.traits.places(task.name, task.person[first])
    traits = np.zeros((len(first), 3 + task.settings["dimensions"]), dtype=int)
    columns = {
        "sensitivity": [0],
        "scaling": [1],
        "lapse": [2],
        "weight": [2 + d for d in task.axes],
    }
    for name in columns.keys() & places:
        traits[:, columns[name]] = places[name]
    biases = places.get("bias", np.zeros((len(first), len(data.categories)), dtype=int))
    found = []
    for rows, bias in zip(learners, biases, strict=True):
        _, categories, sizes = data.taught(rows[0])
        stimuli, index = np.unique(shown[rows, 0], return_inverse=True)
        cell = index * len(sizes) + categories.searchsorted(data.category[rows, 0])
        found.append(
            {
                "learner_size": [[sizes.sum(), len(stimuli), len(sizes)]],
                "seen": 1 + np.r_[shown[rows[0], 1 : 1 + sizes.sum()], stimuli],
                "category_size": sizes,
                "category_trait": bias[categories],
                "answer_count": np.bincount(cell, minlength=len(stimuli) * len(sizes)) * 1.0,
            }
        )
    table = {name: np.concatenate([own[name] for own in found]) for name in found[0]}
    return table | {
        "n_learners": len(first),
        "n_seen": len(table["seen"]),
        "n_taught": len(table["category_size"]),
        "n_counts": len(table["answer_count"]),
        "learner_row": row[first] + 1,
        "learner_trait": traits,
        "prototypes": int(task.setting("model") == "prototype"),
        "by_kernel": int(task.leads),
        "least_square": LEAST_SQUARE,
        "least_support": LEAST_SUPPORT,
    }
