"""Several kinds of judgment of the same stimuli, as one table of observations."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayessim.errors import InputError
from bayessim.judgments.base.labelled_rows import some_labels
from bayessim.judgments.base.observations import (
    Observations,
    shared_labels,
    stacked_rows,
    warn_if_disconnected,
)
from bayessim.judgments.choices.answered import Displays
from bayessim.tables.labels import recode
from bayessim.wording import counted, quote_some

if TYPE_CHECKING:
    import xarray as xr

type Study = Observations | Mixed  # whatever a model can be fitted to
type Design = Study | Displays


class Mixed:
    """What `fit.trials` is, if the fit was given more than one kind of judgment or scale.

    Its rows are those of its `parts`, one after another. A participant's name means the same person
    in every part.
    """

    KIND, UNIT = "mix", "observation"

    def __init__(self, parts: Mapping[str, Observations]) -> None:
        self.parts = dict(parts)
        grouped = {name: bool(part.groups) for name, part in self.parts.items()}
        if len(set(grouped.values())) > 1:
            lacking = [name for name, named in grouped.items() if not named]
            raise InputError(
                f"Some of these judgments name a group, but {quote_some(lacking)} do not. Give "
                "all a `group` column, or none."
            )
        labels = shared_labels(list(self.parts.values()))
        self.stimuli, self.participants, self.groups = labels
        codes = [part.codes_in(labels) for part in self.parts.values()]
        self.participant = np.concatenate([own.participant for own in codes])
        self.group = np.concatenate([own.group for own in codes])

    def __len__(self) -> int:
        return len(self.group)

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.parts.values()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mixed) and list(self.parts.items()) == list(other.parts.items())

    def __getitem__(self, rows: Any) -> Study:
        """The rows picked by a mask, positions or a slice. They stay within their parts."""
        picked = np.atleast_1d(np.arange(len(self))[rows])
        parts = {
            name: part[own - span.start]
            for name, part, span in spans(self)
            if len(own := picked[(span.start <= picked) & (picked < span.stop)])
        }
        if not parts:
            raise InputError("No observations were picked. Check the subset that you took.")
        return _simplest(parts)

    @cached_property
    def shown(self) -> np.ndarray:
        """Codes into `stimuli`, padded with -1."""
        own = [recode(x.shown, x.stimuli, self.stimuli) for x in self.parts.values()]
        return stacked_rows(own, -1)

    @cached_property
    def fingerprint(self) -> str:
        own = [[name, part.fingerprint] for name, part in self.parts.items()]
        return hashlib.sha256(json.dumps(own).encode()).hexdigest()

    @property
    def further_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(n for x in self.parts.values() for n in x.further_columns))

    def keeping(self, names: Collection[str] = ()) -> Mixed:
        return Mixed({name: part.keeping(names) for name, part in self.parts.items()})

    def summary(self) -> dict[str, str]:
        return {
            "observations": in_words(self),
            "stimuli": some_labels(self.stimuli),
            "participants": some_labels(self.participants),
            "groups": some_labels(self.groups),
        }

    def warn_if_disconnected(self) -> None:
        warn_if_disconnected(list(self.parts.values()))

    def to_dataset(self) -> xr.Dataset:
        """Each part's variables, dimensions and attributes, with "name." before their names."""
        import xarray as xr

        variables, attrs = {}, {"kind": self.KIND, "parts": json.dumps(list(self.parts))}
        for name, part in self.parts.items():
            own = part.to_dataset()
            attrs |= {f"{name}.{key}": value for key, value in own.attrs.items()}
            for key, x in own.variables.items():
                variables[f"{name}.{key}"] = [f"{name}.{d}" for d in x.dims], x.values, x.attrs
        return xr.Dataset(variables, attrs=attrs)


def stored_parts(dataset: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    """The inverse of the renaming in `Mixed.to_dataset`."""
    import xarray as xr

    for name in json.loads(dataset.attrs["parts"]):
        cut = len(name) + 1
        variables = {
            str(key)[cut:]: ([str(d)[cut:] for d in x.dims], x.values, x.attrs)
            for key, x in dataset.variables.items()
            if str(key).startswith(f"{name}.")
        }
        attrs = {key[cut:]: x for key, x in dataset.attrs.items() if key.startswith(f"{name}.")}
        yield name, xr.Dataset(variables, attrs=attrs)


def mix(parts: Sequence[Any], join: bool = True) -> Study:
    """Parts that their kind can join are joined where the first stood."""
    alike: list[list[Observations]] = []
    for part in parts:
        if own := next((own for own in alike if join and own[0].joins(part)), None):
            own.append(part)
        else:
            alike.append([part])
    joined = [own[0] if len(own) == 1 else own[0].concat(own) for own in alike]
    seen: Counter[str] = Counter()
    named = {}
    for part in [part for part in joined if len(part)] or joined[:1]:
        seen[part.KIND] += 1
        named[part.KIND + (f"_{seen[part.KIND]}" if seen[part.KIND] > 1 else "")] = part
    return _simplest(named)


def _simplest(parts: dict[str, Observations]) -> Study:
    (name, first), *rest = parts.items()
    return first if name == first.KIND and not rest else Mixed(parts)


def spans(study: Design) -> Iterator[tuple[str, Any, slice]]:
    """Each part's name, the part, and its rows in the whole."""
    done = 0
    for name, part in study.parts.items():
        yield name, part, slice(done, done + len(part))
        done += len(part)


def parts_of(study: Design, kind: str) -> list[Any]:
    """A study's parts of the kind with this name."""
    return [part for part in study.parts.values() if kind == part.KIND]


def choices_in(study: Design) -> Any:
    """The trials or displays among a study's parts, or None."""
    return next(iter(parts_of(study, "trials")), None)


def only_choices(study: Design) -> Any:
    """The trials or displays if the study holds nothing else, or None."""
    return study if study.KIND == "trials" else None


def in_words(study: Design) -> str:
    """Such as "100 trials and 20 boards"."""
    *rest, last = (counted(len(part), part.UNIT) for _, part, _ in spans(study))
    return f"{', '.join(rest)} and {last}" if rest else last


def row_types(study: Design) -> tuple[list[str], np.ndarray]:
    """The names of the trial types and of the other parts, and each row's code into them."""
    names: list[str] = []
    codes = []
    for name, part, _ in spans(study):
        own, code = part.row_types(name)
        codes.append(len(names) + code)
        names += own
    return names, np.concatenate(codes)


def information(study: Design, of_weights: bool = False) -> np.ndarray:
    """About the most that each observation could tell, in nats: in all, or of people's weights."""
    return np.concatenate([part.information(of_weights) for part in study.parts.values()])
