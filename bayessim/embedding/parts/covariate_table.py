"""What is known about participants, and its coding for a regression."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import block_diag, helmert

from bayessim.attributes import (
    TableOfAttributes,
    categorical_columns,
    is_numeric,
    read_attributes,
    rows_for,
)
from bayessim.errors import InputError
from bayessim.wording import counted, quote, quote_some

MAX_COVARIATES = 50
LEVEL_SCALE = 1.5  # so that a category's levels may differ as much as groups do


@dataclass(frozen=True, eq=False, repr=False)
class CovariateTable:
    """`table` has a row for each participant."""

    table: pd.DataFrame

    @classmethod
    def read(cls, source: "TableOfAttributes | CovariateTable") -> Self:
        if isinstance(source, CovariateTable):
            return cls(source.table)
        options: dict[str, Any] = {"most": MAX_COVARIATES, "allow_square": True}
        return cls(read_attributes(source, "participant", "covariate", **options))

    def __repr__(self) -> str:
        return f"<{', '.join(self.table)} of {counted(len(self.table), 'participant')}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CovariateTable) and self.table.equals(other.table)

    def __hash__(self) -> int:
        return hash(tuple(self.table))

    def only_of(self, people: Collection[str]) -> Self:
        return type(self)(self.table[self.table.index.isin(people)])

    def to_dict(self) -> dict[str, Any]:
        return {
            "table": self.table.to_dict("split"),
            "categorical": categorical_columns(self.table),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        kinds = dict.fromkeys(saved["categorical"], "category")
        return cls.read(pd.DataFrame(**saved["table"]).astype(kinds).rename_axis("participant"))


class Coding:
    """A term for each number, and for each level of a category but the first.

    Attributes:
        values: (participant of the table, term), about the fitted people's mean.
        fitted: The same for the individuals of the study.
        scale: (term, term). Effects are this times coefficients that all have one prior.
        is_number: For each term, whether it is a number and not a level.
    """

    def __init__(self, known: CovariateTable, people: list[str], group: np.ndarray) -> None:
        distinct = list(dict.fromkeys(people))
        own = rows_for(known.table, distinct, "The covariate table", "participant")
        everybody = pd.concat([own, known.table.drop(index=distinct, errors="ignore")])
        terms: dict[str, pd.Series] = {}
        scales, groups = [], np.eye(group.max() + 1)[group]
        seen, self.is_number = groups, np.zeros(0, dtype=bool)
        for name, column in everybody.items():
            fitted = column.loc[people]
            if is_numeric(column):
                added = {str(name): column}
                scales.append([[1 / (fitted.std(ddof=0) or 1)]])
            else:
                first, *levels = sorted(sorted(set(fitted)), key=str.casefold)
                if len(levels) + 1 == len(distinct) > 2:
                    raise InputError(
                        f"The covariate {quote(name)} holds text that differs for every "
                        f"participant, such as {quote(first)}, so it explains nothing. Leave that "
                        "column out, or give numbers."
                    )
                unseen = np.where(column.isin([first, *levels]), 0, np.nan)
                added = {f"{name}[{x} - {first}]": (column == x) + unseen for x in levels}
                basis = helmert(len(levels) + 1).T
                scales.append(LEVEL_SCALE * (basis[1:] - basis[0]))
            x = pd.DataFrame(added, everybody.index).loc[people].to_numpy(dtype=float)
            x = (x - x.mean(axis=0)) / np.where(x.std(axis=0), x.std(axis=0), 1)
            seen = np.column_stack([seen, x])
            if fitted.nunique() < 2 or _dependent(seen):
                earlier = [] if _dependent(np.column_stack([groups, x])) else list(terms)
                raise InputError(_unidentified(str(name), fitted, earlier, len(set(group)) > 1))
            self.is_number = np.append(self.is_number, np.full(len(added), is_numeric(column)))
            terms |= added
        table = pd.DataFrame(terms, dtype=float)
        # A level that nobody in the study has counts as the average.
        self.values = (table - table.loc[people].mean()).fillna(0)
        self.fitted, self.scale = self.values.loc[people].to_numpy(), block_diag(*scales)


def _dependent(columns: np.ndarray) -> bool:
    return bool(np.linalg.matrix_rank(columns, 1e-6) < columns.shape[1])


def _unidentified(name: str, values: pd.Series, earlier: list[str], groups: bool) -> str:
    if values.nunique() < 2:
        return (
            f"The covariate {quote(name)} is the same for all participants of the trials, so it "
            "has no effect to estimate. Leave that column out."
        )
    others = " and ".join(["their groups"] * groups + [quote_some(earlier)] * bool(earlier))
    return (
        f"Among the participants of the trials, the covariate {quote(name)} follows from "
        f"{others}, so the data cannot tell their effects apart. Leave that column out."
    )
