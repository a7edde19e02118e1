"""The part for all of a study's tasks."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr

from bayessim.fitting.answer_model import answer_model_of
from bayessim.fitting.labelled import Draws
from bayessim.fitting.part import Part, Shape, Start, Variables
from bayessim.fitting.settings import Settings
from bayessim.inference.dynamics import MakeJump
from bayessim.judgments.kinds import KINDS
from bayessim.judgments.mixed import Design, spans
from bayessim.likelihoods.rater_flips import RaterFlips
from bayessim.likelihoods.rating_task import RatingTask
from bayessim.likelihoods.stan_tables import Layout
from bayessim.likelihoods.task import NEAR, Task
from bayessim.likelihoods.traits import Traits

PULLED_SIZE = 0.5  # see anchors.stan; in the kernel's unit
CALL_NANOSECONDS = 20_000


def task_classes() -> list[type[Task]]:
    """Of every kind but choices, in the order of the program."""
    models = sorted(map(answer_model_of, KINDS.values()), key=lambda model: model.RANK)
    return [model for model in models if issubclass(model, Task)]


class Tasks(Part[Start, Draws]):
    """`row` is each observation's row of weights, and `first_point` is as in `Layout`."""

    def __init__(
        self,
        study: Design,
        settings: Settings,
        row: np.ndarray,
        first_point: np.ndarray,
        held: bool,
        search: bool,
    ) -> None:
        self._study, self._first_point = study, first_point
        self._rows = {name: row[span] for name, _, span in spans(study)}
        self._pulled = (
            held and not answer_model_of(study.parts[settings["leading"]].kind).TELLS_SIZE
        )
        self.each = [
            model(name, part, settings, search)
            for name, part in study.parts.items()
            if issubclass(model := answer_model_of(part.kind), Task)
        ]
        self._by_kind = {
            model: tasks
            for model in task_classes()
            if (tasks := [task for task in self.each if type(task) is model])
        }
        self.stan_files = ("similarities", "anchors", *(model.STAN_FILE for model in self._by_kind))
        self.traits = Traits([task.population for task in self.each], held)

    def jumps(self) -> list[MakeJump]:
        rated: list[Any] = self._by_kind.get(RatingTask, [])
        firsts = np.cumsum([0, *(len(task.population.people) for task in rated)])
        return [
            partial(RaterFlips, self.traits, task.name, first)
            for task, first in zip(rated, firsts, strict=False)
            if task.reversible
        ]

    @cached_property
    def table(self) -> dict[str, Any]:
        layout = Layout(self._study.stimuli, self._rows, self._first_point, self.traits)
        data: dict[str, Any] = {}
        for model, tasks in self._by_kind.items():
            data |= model.stan_data(tasks, layout)
        return data | {"n_pairs": layout.done, "pairs": layout.table()}

    def data(self) -> dict[str, Any]:
        pull = 4.0 * len(self._study.stimuli) * self._pulled
        return self.table | {"near_share": NEAR, "size_pull": pull, "pulled_size": PULLED_SIZE}

    @cached_property
    def nanoseconds(self) -> float:  # type: ignore[override]
        return CALL_NANOSECONDS + sum(task.nanoseconds for task in self.each)

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        found: dict[str, np.ndarray] = {}
        for model, tasks in self._by_kind.items():
            found |= model.prior_draws(tasks, self.traits, drawn, shape, rng)
        return found

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        for model, tasks in self._by_kind.items():
            posterior = model.labelled(tasks, variables, posterior)
        return posterior

    def sentences(self) -> list[str]:
        own = [task.sentence() for task in self.each]
        shared = ["All judgments shared one space."] * (len(self._study.parts) > 1)
        return list(dict.fromkeys(own)) + shared
