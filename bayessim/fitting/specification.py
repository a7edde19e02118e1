"""A model applied to one study: its parts, and all that follows from them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from bayessim.backend.source import Engine, Source
from bayessim.fitting.answer_model import AnswerModel, answer_model_of
from bayessim.fitting.labelled import Draws
from bayessim.fitting.lapses import Lapses
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Part, Start, Variables
from bayessim.fitting.settings import Settings
from bayessim.inference.dynamics import MakeJump
from bayessim.judgments.mixed import Design, spans
from bayessim.posterior.verdict import Advice

# A gradient's nanoseconds on one core of a server: for the call, each option, pair and parameter.
CALL, OPTION, PAIR, PARAMETER = 10_000, 2.5, 9, 40
DOUBLE_PRECISION, STAN_LANGUAGE = 2.5, 50  # times slower than the C++ in single precision


class Specification[S: Start, D: Draws]:
    """A subclass chooses the parts, in the order of the Stan program."""

    trials: Design
    settings: Settings
    answer_models: Sequence[AnswerModel]  # one for each part of the study
    parts: Sequence[Part[S, D]]
    lapses: Lapses
    advice: Advice
    friction = 1.0  # affects only efficiency; see `Settings`
    jumps: Sequence[MakeJump] = ()  # between modes that it knows of
    slow_to_settle = False  # its chains then warm up for longer, where that costs little
    pair_nanoseconds: float = PAIR

    @property
    def source(self) -> Source:
        return Source(tuple(file for part in self.parts for file in part.stan_files))

    @cached_property
    def data(self) -> dict[str, Any]:
        used = {file for part in self.parts for file in part.stan_files}
        absent = dict.fromkeys(self.source.numbers(without=used), 0)
        own = _merged(part.data() for part in self.parts)
        return absent | {"use_priors": 1, "n_threads": 1, "single_precision": 0} | own

    @property
    def widths(self) -> dict[str, float]:
        return _merged(part.widths() for part in self.parts)

    @property
    def n_values(self) -> int:
        return sum(part.n_values for part in self.parts)

    def gradient_seconds(self, engine: Engine, exact: bool = False) -> float:
        """By the study's size. No clock is read, so that a seed repeats its draws."""
        pairs = sum(x for name, x in self.data.items() if re.fullmatch(r"n_(\w+_)?pairs", name))
        likelihood = OPTION * self.data["n_options"] + self.pair_nanoseconds * pairs
        likelihood += sum(part.nanoseconds for part in self.parts)
        slowdown = STAN_LANGUAGE if engine == "stan" else DOUBLE_PRECISION if exact else 1
        return 1e-9 * (CALL + slowdown * likelihood + PARAMETER * self.n_values)

    def matched(self, design: Design) -> Iterator[tuple[str, AnswerModel, Any, slice]]:
        """For each part of any judgments: its name, what predicts it, the part, and its rows."""
        for name, part, span in spans(design):
            kind = answer_model_of(part.kind)
            if alike := [x for x in self.answer_models if x.fitted.KIND == part.KIND]:
                yield name, kind.among(alike, part, None if part is design else name), part, span
            else:
                yield name, kind.unfitted(part), part, span

    def init(self, start: S) -> dict[str, Any]:
        return _merged(part.init(start) for part in self.parts)

    def prior_draws(self, count: int, rng: np.random.Generator) -> Variables:
        drawn: dict[str, np.ndarray] = {}
        for part in self.parts:
            drawn |= part.prior_draws(drawn, (1, count), rng)
        return drawn

    def labelled(self, variables: Variables) -> xr.Dataset:
        groups = self.trials.groups
        posterior = xr.Dataset(coords={"group": list(groups)} if groups else {})
        for part in self.parts:
            posterior = part.labelled(variables, posterior)
        return posterior

    def aligned(self, posterior: xr.Dataset) -> xr.Dataset:
        """The draws without what the model cannot identify."""
        return posterior

    def identified(self, draws: D) -> dict[str, xr.DataArray]:
        return _single(draws) | _merged(part.identified(draws) for part in self.parts)

    def tested(self, draws: D) -> dict[str, xr.DataArray]:
        return _single(draws) | _merged(part.tested(draws) for part in self.parts)

    def placeholders(self, posterior: xr.Dataset) -> dict[str, xr.DataArray]:
        return _merged(part.placeholders(posterior) for part in self.parts)

    @property
    def named_priors(self) -> dict[str, NamedPrior]:
        return {x.name: x for part in self.parts for x in part.named_priors}

    def log_priors(self, draws: D) -> dict[str, xr.DataArray]:
        return _merged(part.log_priors(draws) for part in self.parts)

    def priors(self) -> dict[str, str]:
        return _merged(part.priors() for part in self.parts)

    def sentences(self) -> list[str]:
        own = [sentence for part in self.parts for sentence in part.sentences()]
        return own + self.settings.departures()


def _single(draws: Draws) -> dict[str, xr.DataArray]:
    return {str(name): x for name, x in draws.posterior.items() if x.ndim == 2}


def _merged[T](mappings: Iterable[Mapping[str, T]]) -> dict[str, T]:
    return {name: value for mapping in mappings for name, value in mapping.items()}
