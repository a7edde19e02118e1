"""What an embedding says of its stimuli: a tree, categories and sparse dimensions."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayessim.arguments import whole_number
from bayessim.attributes import TableOfAttributes
from bayessim.embedding.results.caveats import circularity_notes, verdict_notes
from bayessim.embedding.results.estimates import EmbeddingEstimate
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit
from bayessim.noted import noted
from bayessim.posterior.intervals import interval_ends
from bayessim.structure.categories import Categories
from bayessim.structure.category_labels import read_categories
from bayessim.structure.places import Places
from bayessim.structure.sparse import SparseDimensions, read_choices
from bayessim.structure.tree import Tree
from bayessim.tables.limits import check_limit

MOST_STIMULI = 5000  # a square of their distances takes 200 MB
LEAST_DRAWS, MOST_DRAWS = 100, 1000
DISTANCES = 10_000_000  # over all draws, which sets their number between those two


class Structure(EmbeddingEstimate, Fit):
    """With `group`, each method describes the stimuli as that group sees them."""

    def tree(
        self, group: str | None = None, *, draws: int | None = None, probability: float = 0.9
    ) -> Tree:
        """The stimuli's clusters as a tree, with the posterior probability of each.

        Each draw gives a tree by average linkage of its distances, and this is their consensus.
        By default 1,000 `draws` are used, or as few as 100 for many stimuli.
        """
        interval_ends(probability)
        places = self._places(np.arange(len(self.stimuli)), group, draws)
        return Tree(places, probability, group, verdict_notes(self))

    def category_structure(
        self,
        labels: TableOfAttributes | Mapping[Any, Any],
        group: str | None = None,
        *,
        column: str | None = None,
        by: str = "category",
        draws: int | None = None,
        probability: float = 0.9,
    ) -> pd.DataFrame:
        """How separate and how compact each category is; or `by="stimulus"`, where each one sits.

        `labels` gives each stimulus's category: a dict, a Series, or a table with its `column`.
        A stimulus whose label is empty is left out. `draws` is as for `tree`.

        Columns:
            mean, sd, low, high: Separation, as the silhouette. It is 0 for a stimulus that is as
                near to another category as to its own, and approaches 1 for one that is far nearer
                to its own.
            shuffled, p_value: The separation under shuffled labels, and how often it is as high.
            compactness: 1 - the mean distance within the category / that of all pairs.
            nearest: The closest other category.
            p_elsewhere: The probability that the stimulus is nearer to another category.
            strays: The members for which that is over 0.9.
        """
        if by not in ("category", "stimulus"):
            raise InputError(f"by={by!r} is unknown. Use 'category' or 'stimulus'.")
        interval_ends(probability)
        given = read_categories(labels, self.stimuli, column)
        chosen = pd.Index(self.stimuli).get_indexer(given.index)
        found = Categories(self._places(chosen, group, draws), given)
        table = (found.by_category if by == "category" else found.by_stimulus)(probability)
        return noted(table, [*found.notes(), *circularity_notes(self), *verdict_notes(self)])

    def sparse_dimensions(
        self, n: int | Literal["auto"] = "auto", group: str | None = None, *, held_out: Any = None
    ) -> SparseDimensions:
        """Non-negative dimensions, mostly 0, whose products reproduce the similarities.

        Args:
            n: Their number. "auto" chooses it on pairs that are left out of the factorisation.
            held_out: Choice trials that the fit has not seen, on which to measure `accuracy_kept`.
                By default it is measured on the choices that the fit expects among those pairs.
        """
        count = None if isinstance(n, str) and n == "auto" else whole_number("n", n, 1)
        if held_out is not None:
            held_out = read_choices(held_out)
            own = self.score(held_out).loc["all"]
            if own["accuracy"] <= own["chance_accuracy"]:
                raise InputError(
                    "The fit predicts the held-out trials no better than chance, so there is no "
                    "accuracy to keep. Give more trials, or leave held_out out."
                )
        places = self._places(np.arange(len(self.stimuli)), group, None)
        found = SparseDimensions(places, count, verdict_notes(self))
        if held_out is not None:
            chance = own["chance_accuracy"]
            found.accuracy_kept = (found.accuracy(held_out) - chance) / (own["accuracy"] - chance)
        return found

    def _places(self, chosen: np.ndarray, group: str | None, draws: int | None) -> Places:
        count, predictor = len(chosen), self.predictor
        if count < 3:
            raise InputError(f"This needs at least 3 stimuli, and the fit has {count}.")
        remedy = "Cluster the mean coordinates of bs.coordinate_table(fit) instead."
        check_limit(count, MOST_STIMULI, "stimuli", "This fit", remedy)
        if draws is None:
            draws = int(np.clip(2 * DISTANCES // count**2, LEAST_DRAWS, MOST_DRAWS))
        draws = min(whole_number("draws", draws, 2), predictor.n_draws)
        used = np.linspace(0, predictor.n_draws - 1, draws).round().astype(int)
        z = self.embedding(group).values
        values = {
            name: np.broadcast_to(x, predictor.n_draws)[used]
            for name, x in predictor.kernel_values.items()
        }
        labels = tuple(self.stimuli[i] for i in chosen)
        z = z.reshape(-1, *z.shape[2:])[np.ix_(used, chosen)]
        return Places(labels, z, predictor.kernel, values)
