"""The part for all of a study's tasks. Its program has every kind, with no rows where absent."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from bayessim.errors import InputError
from bayessim.fitting.labelled import Draws
from bayessim.fitting.part import Part, Shape, Start, Variables
from bayessim.judgments.mixed import Design, choices_in, spans
from bayessim.likelihoods.board_task import BoardTask, board_data
from bayessim.likelihoods.choices import Choices
from bayessim.likelihoods.matrix_task import MatrixTask, matrix_data
from bayessim.likelihoods.rating_task import RatingTask, rating_data, with_reversals
from bayessim.likelihoods.sort_task import SortTask, sort_data
from bayessim.likelihoods.stan_tables import Layout, none
from bayessim.likelihoods.task import NEAR, Setting, Task
from bayessim.likelihoods.traits import Traits
from bayessim.tables.labels import recode
from bayessim.trials import Displays

# Each kind's class and the writer of its data. Without choices, the first that a study has leads.
KINDS: dict[str, tuple[type[Task], Any]] = {
    "ratings": (RatingTask, rating_data),
    "matrix": (MatrixTask, matrix_data),
    "sorts": (SortTask, sort_data),
    "arrangements": (BoardTask, board_data),
}
PULLED_SIZE = 0.5  # see anchors.stan; in the kernel's unit
CALL_NANOSECONDS = 20_000
_PAIR_TABLE = ("pair_row", "pair_first", "pair_second")
_NO_CHOICES: dict[str, Any] = {
    **dict.fromkeys(("n_pairs", "n_blocks", "n_options", "n_trials"), 0),
    **dict.fromkeys((*_PAIR_TABLE, "option", "lapse_row"), none()),
    "blocks": none(5),
}


def leading_kind(study: Design) -> str:
    """The kind of judgment that says what a distance means as a similarity."""
    if choices_in(study) is not None:
        return "trials"
    present = {part.KIND for _, part, _ in spans(study)}
    return next(kind for kind in KINDS if kind in present)


class Tasks(Part[Start, Draws]):
    """`row` is each observation's row of weights. It adds its pairs to those of any `choices`."""

    stan_files = ("choices", "anchors", "ratings", "matrix", "sorts", "arrangements")

    def __init__(
        self,
        study: Design,
        row: np.ndarray,
        choices: Choices | None,
        lapses: bool,
        held: bool,
        search: bool,
    ) -> None:
        self._study, self._choices, self._lead = study, choices, leading_kind(study)
        self._rows = {name: row[span] for name, _, span in spans(study)}
        self._pulled = held and self._lead not in ("trials", "sorts")
        first = next(name for name in self._rows if name.startswith(self._lead))
        self.each = [
            KINDS[part.KIND][0](part, Setting(name, name == first, lapses, search))
            for name, part, _ in spans(study)
            if not isinstance(part, Displays)
        ]
        self._ratings = [task for task in self.each if isinstance(task, RatingTask)]
        self.traits = Traits([task.population for task in self.each], held)

    @cached_property
    def table(self) -> dict[str, Any]:
        stimuli = self._study.stimuli
        data = dict(self._choices.table if self._choices else _NO_CHOICES)
        if self._choices:
            for end in _PAIR_TABLE[1:]:
                data[end] = recode(data[end] - 1, self._choices.trials.stimuli, stimuli) + 1
        layout = Layout(stimuli, self._rows, self.traits, data["n_pairs"])
        for kind, write in KINDS.values():
            data |= write([task for task in self.each if type(task) is kind], layout)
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
        chances = [np.zeros((*shape, 0))]
        for task in self._ratings:
            places = self.traits.places(task.name, np.arange(len(task.population.people)))
            logits = drawn["trait"][..., places.get("reversal", places["noise"])[:, 0] - 1]
            chances.append(1.0 * (rng.logistic(logits) > 0) * task.reversible)
        return {"rating_reversed": np.concatenate(chances, axis=2)}

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        if not self._ratings:
            return posterior
        return with_reversals(self._ratings, variables["rating_reversed"], posterior)

    def sentences(self) -> list[str]:
        own = [task.sentence() for task in self.each]
        own = (self._choices.sentences() if self._choices else []) + own
        return list(dict.fromkeys(own)) + ["All judgments shared one space."] * (len(own) > 1)


def matched(tasks: Tasks | None, study: Design) -> Iterator[tuple[str, Task | None, Any, slice]]:
    """`spans`, with the task that predicts each part; None for choices."""
    for name, part, span in spans(study):
        own = None if isinstance(part, Displays) else _task_for(tasks, name, part, study is part)
        yield name, own, part, span


def _task_for(tasks: Tasks | None, name: str, data: Any, alone: bool) -> Task:
    alike = [task for task in (tasks.each if tasks else ()) if task.fitted.KIND == data.KIND]
    if not alike:
        raise InputError(
            f"This fit saw no {data.UNIT}s, so it does not know how they follow from similarity. "
            f"Fit some with the rest, as in model.fit([trials, {data.KIND}])."
        )
    usable = [task for task in alike if task.accepts(data)]
    if not usable:
        fitted = " or ".join(_meaning(task.fitted) for task in alike)
        raise InputError(
            f"These {data.UNIT}s are of {_meaning(data)}, but the fitted ones were of {fitted}. "
            "Read both with the same direction and scale."
        )
    if len(usable) == 1:
        return usable[0]
    for found in (
        [task for task in usable if task.fitted.fingerprint == data.fingerprint],
        [task for task in usable if _meaning(task.fitted) == _meaning(data)],
        [task for task in usable if task.name == name and not alone],
    ):
        if len(found) == 1:
            return found[0]
    raise InputError(
        f"These {data.UNIT}s could belong to any of the fit's {len(usable)} sets of them. State "
        "their scale, or give a list with one for each set, in the order of the fit."
    )


def _meaning(data: Any) -> str:
    return f"{data.direction} ({data.scale})" if hasattr(data, "scale") else data.direction
