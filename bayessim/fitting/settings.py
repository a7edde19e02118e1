"""The concrete settings of one model for one study, each with its reason.

A model resolves them once. Its parts read only these, and a fit saves them, so a later change of a
rule never gives old draws a new meaning.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from bayessim.similarity.priors import Prior

GIVEN, DEFAULT = "as you gave it", "the default"


@dataclass(frozen=True)
class Setting:
    """`departure` is a sentence for the printed fit and the methods, if the value is not what a
    user would assume."""

    value: bool | int | float | str | Prior
    reason: str
    departure: str = ""


def given(value: Any, default: Any) -> Setting:
    return Setting(value, DEFAULT if value == default else GIVEN)


def left_out(what: str, why: str, said: bool = True) -> Setting:
    return Setting(False, why, f"{what} was not modelled, since {why}." * said)


class Settings(Mapping[str, Any]):
    """Maps each name to its value."""

    def __init__(self, entries: Mapping[str, Setting]) -> None:
        self.entries = dict(entries)

    def __getitem__(self, name: str) -> Any:
        return self.entries[name].value

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __or__(self, entries: Mapping[str, Setting]) -> Self:
        return type(self)(self.entries | dict(entries))

    def changed(self, reason: str, **values: Any) -> Self:
        """With other values for these settings. One that has its value already is left alone."""
        return self | {k: Setting(x, reason) for k, x in values.items() if self.get(k) != x}

    def departures(self) -> list[str]:
        return list(dict.fromkeys(x.departure for x in self.entries.values() if x.departure))

    def table(self) -> pd.DataFrame:
        rows = {name: [x.value, x.reason] for name, x in self.entries.items()}
        table = pd.DataFrame.from_dict(rows, "index", dtype=object, columns=["value", "reason"])
        return table.rename_axis("setting")

    def to_dict(self) -> dict[str, Any]:
        return {
            name: vars(x) | ({"value": x.value.to_dict()} if isinstance(x.value, Prior) else {})
            for name, x in self.entries.items()
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        entries = {name: Setting(**x) for name, x in saved.items()}
        return cls(
            {
                name: replace(x, value=Prior.from_dict(x.value)) if isinstance(x.value, dict) else x
                for name, x in entries.items()
            }
        )
