"""The priors that a user can list and set. A part declares its own, and they become settings."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, dataclass, replace
from typing import Any, Self

import pandas as pd
import xarray as xr

from bayessim.errors import InputError
from bayessim.fitting.labelled import DRAWS
from bayessim.fitting.settings import DEFAULT, GIVEN, Setting, Settings
from bayessim.similarity.priors import Prior
from bayessim.wording import quote_some


@dataclass(frozen=True)
class NamedPrior:
    """A top-level prior: one whose numbers are not themselves learned.

    Stan takes only its numbers, so a user's prior must be of the same family.
    """

    name: str
    prior: Prior
    of: str  # what it is the prior of, in words
    variable: str = ""  # which holds those draws in the posterior, if any does
    scale: Callable[[Any], Any] | None = None  # from the variable to what has this prior
    fixed: str = ""  # a number of the family that Stan does not take
    argument: bool = False  # it is an option and a setting already, and may be of any family

    @property
    def numbers(self) -> tuple[float, float]:
        return astuple(self.prior)

    @property
    def row(self) -> str:
        """Its name among the settings."""
        return f"{self.name}_prior"

    def under(self, settings: Mapping[str, Any]) -> Self:
        prior = settings.get(self.row, self.prior)
        if type(prior) is not type(self.prior) or prior != self._allowed(prior):
            need = (
                f" whose {self.fixed} is {getattr(self.prior, self.fixed):g}" if self.fixed else ""
            )
            raise InputError(
                f"The prior {self.name!r} is {prior!r}. It is that of {self.of}, so give a "
                f"{type(self.prior).__name__}{need}, such as the default, bs.{self.prior!r}."
            )
        return replace(self, prior=prior)

    def powered(self, power: float) -> Prior:
        return self._allowed(self.prior.powered(power))

    def log_density(self, posterior: xr.Dataset) -> xr.DataArray:
        values = posterior[self.variable].values
        each = self.prior.log_density(self.scale(values) if self.scale else values)
        total = each.reshape(*values.shape[:2], -1).sum(axis=2)
        return xr.DataArray(total, dims=DRAWS)

    def _allowed(self, prior: Prior) -> Prior:
        return (
            replace(prior, **{self.fixed: getattr(self.prior, self.fixed)}) if self.fixed else prior
        )


class Priors(dict[str, Prior]):
    """A model's option `priors`."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    @classmethod
    def checked(cls, priors: Any) -> Self:
        if not isinstance(priors, Mapping | None):
            raise InputError(
                f"priors is {priors!r}. Give a dict, such as "
                "{'lapse_location': bs.Normal(-2, 1)}. list_priors() gives the names."
            )
        for name, prior in (priors or {}).items():
            if not (isinstance(name, str) and isinstance(prior, Prior)):
                raise InputError(
                    f"The prior {name!r} is {prior!r}. Give a name from list_priors(), and a "
                    "distribution such as bs.LogNormal(-1, 0.5)."
                )
        return cls(priors or {})

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any] | None) -> Self:
        return cls({name: Prior.from_dict(x) for name, x in (saved or {}).items()})

    def to_dict(self) -> dict[str, Any]:
        return {name: x.to_dict() for name, x in self.items()}

    def take(self, names: Iterable[str]) -> dict[str, Prior]:
        """Removes those that are options of their own, such as a kernel's parameters."""
        return {name: self.pop(name) for name in names if name in self}


def with_priors(
    settings: Settings, named: Mapping[str, NamedPrior], given: Priors | None
) -> Settings:
    """With a row for each prior that the parts have named."""
    given = given or Priors()
    if unknown := [name for name in given if name not in named]:
        raise InputError(
            f"priors names {quote_some(unknown)}, but for these data this model has only "
            f"{quote_some(named, len(named))}. list_priors() says what each is."
        )
    rows = {
        x.row: Setting(x.under({x.row: given[name]}).prior, GIVEN)
        if name in given
        else Setting(x.prior, DEFAULT)
        for name, x in named.items()
        if not x.argument
    }
    return settings | rows


def prior_table(named: Mapping[str, NamedPrior]) -> pd.DataFrame:
    rows = {name: [x.prior, x.of] for name, x in named.items()}
    table = pd.DataFrame.from_dict(rows, "index", dtype=object, columns=["prior", "of"])
    return table.rename_axis("name")
