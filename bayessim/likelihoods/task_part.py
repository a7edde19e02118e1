"""The part for all of a study's tasks. Its program has every kind, with no rows where absent."""

from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from bayessim.fitting.answer_model import answer_model_of
from bayessim.fitting.labelled import Draws
from bayessim.fitting.part import Part, Shape, Start, Variables
from bayessim.fitting.settings import Settings
from bayessim.judgments.kinds import KINDS
from bayessim.judgments.mixed import Design, spans
from bayessim.likelihoods.choices import Choices
from bayessim.likelihoods.stan_tables import Layout, none
from bayessim.likelihoods.task import NEAR, Task
from bayessim.likelihoods.traits import Traits
from bayessim.tables.labels import recode

PULLED_SIZE = 0.5  # see anchors.stan; in the kernel's unit
CALL_NANOSECONDS = 20_000
_PAIR_TABLE = ("pair_row", "pair_first", "pair_second")
_NO_CHOICES: dict[str, Any] = {
    **dict.fromkeys(("n_pairs", "n_blocks", "n_options", "n_trials"), 0),
    **dict.fromkeys((*_PAIR_TABLE, "option", "lapse_row"), none()),
    "blocks": none(5),
}


def task_classes() -> list[type[Task]]:
    """Of every kind but choices, in the order of the program."""
    models = sorted(map(answer_model_of, KINDS.values()), key=lambda model: model.RANK)
    return [model for model in models if issubclass(model, Task)]


class Tasks(Part[Start, Draws]):
    """`row` is each observation's row of weights. It adds its pairs to those of any `choices`."""

    def __init__(
        self,
        study: Design,
        settings: Settings,
        row: np.ndarray,
        choices: Choices | None,
        held: bool,
        search: bool,
    ) -> None:
        self._study, self._choices = study, choices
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
            model: [task for task in self.each if type(task) is model] for model in task_classes()
        }
        self.stan_files = ("choices", "anchors", *(model.STAN_FILE for model in self._by_kind))
        self.traits = Traits([task.population for task in self.each], held)

    @cached_property
    def table(self) -> dict[str, Any]:
        stimuli = self._study.stimuli
        data = dict(self._choices.table if self._choices else _NO_CHOICES)
        if self._choices:
            for end in _PAIR_TABLE[1:]:
                data[end] = recode(data[end] - 1, self._choices.fitted.stimuli, stimuli) + 1
        layout = Layout(stimuli, self._rows, self.traits, data["n_pairs"])
        for model, tasks in self._by_kind.items():
            data |= model.stan_data(tasks, layout)
        spare = [np.array([[1], [1], [2]])] * (not layout.done)  # the table may not be empty
        pairs = np.hstack([[data[name] for name in _PAIR_TABLE], *layout.pairs, *spare])
        return data | dict(zip(_PAIR_TABLE, pairs, strict=True)) | {"n_pairs": pairs.shape[1]}

    def data(self) -> dict[str, Any]:
        pull = 4.0 * len(self._study.stimuli) * self._pulled
        return self.table | {"near_share": NEAR, "size_pull": pull, "pulled_size": PULLED_SIZE}

    @cached_property
    def nanoseconds(self) -> float:  # type: ignore[override]
        sizes = ((task.fitted.shown >= 0).sum(axis=1) for task in self.each)
        return CALL_NANOSECONDS + sum(
            task.NANOSECONDS * float((size * (size - 1) / 2).sum())
            for task, size in zip(self.each, sizes, strict=True)
        )

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        found: dict[str, np.ndarray] = {}
        for model, tasks in self._by_kind.items():
            found |= model.prior_draws(tasks, self.traits, drawn, shape, rng)
        return found

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        for model, tasks in self._by_kind.items():
            posterior = model.labelled(tasks, variables, posterior) if tasks else posterior
        return posterior

    def sentences(self) -> list[str]:
        own = [task.sentence() for task in self.each]
        own = (self._choices.sentences() if self._choices else []) + own
        return list(dict.fromkeys(own)) + ["All judgments shared one space."] * (len(own) > 1)
