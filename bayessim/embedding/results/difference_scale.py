"""A space of one dimension against the physical level of its stimuli."""

import numpy as np
import pandas as pd

from bayessim.attributes import TableOfAttributes, is_numeric, read_attributes
from bayessim.embedding.results.caveats import verdict_notes
from bayessim.embedding.results.estimates import EmbeddingPosterior
from bayessim.errors import InputError
from bayessim.noted import noted
from bayessim.posterior.intervals import summarise
from bayessim.similarity.lookup import positions
from bayessim.wording import quote, quote_some


class DifferenceScale(EmbeddingPosterior):
    def difference_scale(
        self,
        levels: TableOfAttributes,
        group: str | None = None,
        *,
        column: str | None = None,
        probability: float = 0.9,
    ) -> pd.DataFrame:
        """Each stimulus's place on the fit's one dimension, as in difference scaling (MLDS).

        `levels` gives the physical levels: a Series, or a table with their `column`. In every draw
        the lowest level stands at 0 and the highest at 1.
        """
        if (count := len(self.dimensions_that_matter)) > 1:
            raise InputError(
                f"A difference scale has one dimension, and {count} matter in this fit. Fit "
                "bs.Model(dimensions=1), and see with bs.compare whether that is enough."
            )
        table = read_attributes(levels, noun="level", labels=self.stimuli)
        if column is None and table.shape[1] > 1:
            raise InputError(f"Say with column= which of {quote_some(table)} is the level.")
        level = table.iloc[:, 0 if column is None else positions([column], table, "column")[0]]
        if not is_numeric(level) or level.nunique() < 2:
            raise InputError(f"The levels, {quote(level.name)}, must be numbers that differ.")
        z = self.embedding(group).sel(dimension=self.dimensions_that_matter).values
        z = z.reshape(-1, len(level))
        low, high = (z[:, level == end].mean(axis=1)[:, None] for end in (level.min(), level.max()))
        scale = summarise(pd.DataFrame((z - low) / (high - low), columns=level.index), probability)
        scale.insert(0, str(level.name), level)
        notes = verdict_notes(self)
        if np.ptp(z, axis=1).mean() > 2 * np.abs(high - low).mean():
            notes.append(
                "The two extreme levels look alike, so they are a poor unit for the scale."
            )
        return noted(scale.iloc[np.argsort(level.to_numpy(), kind="stable")], notes)
