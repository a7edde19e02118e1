"""What a fit says of the stimuli themselves, in sentences and in tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from bayessim.answers import interpret_axes
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.results.caveats import circularity_notes
from bayessim.report.properties import HELD, Properties
from bayessim.report.table import INTERVALS, Table, estimate, table, with_intervals
from bayessim.wording import counted, quote

MOST_LISTED = 6  # clusters or dimensions in the findings; the tables have all
AT_AN_END = 3


class StimulusResults:
    """A finding is a sentence, and the items of any list that follows it."""

    def __init__(self, fit: EmbeddingFit, names: Sequence[str], properties: Properties) -> None:
        self.fit, self.properties = fit, properties
        self.name = {label: name or label for label, name in zip(fit.stimuli, names, strict=True)}
        self.tree = fit.tree() if len(fit.stimuli) > 3 else None
        self.clusters = pd.DataFrame() if self.tree is None else self.tree.main_clusters
        self.ends = interpret_axes(fit).extremes(AT_AN_END)

    def cluster_colours(self) -> list[pd.Series]:
        """For the map: each stimulus's main cluster, if there are any."""
        if self.clusters.empty:
            return []
        number = {x: f"cluster {k}" for k, some in self._members().items() for x in some}
        found = pd.Categorical(list(map(number.get, self.fit.stimuli)), [*{*number.values()}])
        order = [f"cluster {k}" for k in self._members()]
        return [pd.Series(found.reorder_categories(order), name="Main clusters")]

    def findings(self) -> Iterator[tuple[str, list[str]]]:
        if self.tree is not None:
            yield self._clusters(self.tree.verdict)
        yield self._dimensions()
        for name, rows in self.properties.categories.items():
            yield _categories(name, rows), []
        for name, row in self.properties.numbers.items():
            yield _number(name, row), []
        if self.properties.categories or self.properties.numbers:
            yield from ((note, []) for note in circularity_notes(self.fit))

    def tables(self) -> Iterator[Table]:
        if not self.clusters.empty:
            text = (
                "Support is the probability that exactly these stimuli form a cluster. Overlap is "
                "the share that they have in common with the closest cluster of a draw."
            )
            members = self._members()
            rows = self.clusters[["size", "support", "overlap"]].set_axis(list(members))
            rows["members"] = [self._counts(some) for some in members.values()]
            yield table("Main clusters", text, rows.rename_axis("cluster"), prose=True)
        text = "Percentages give the probability that a stimulus is among these at its end."
        shared = Counter(self.name.values())  # a probability is one stimulus's, not its species'
        own = {label: name if shared[name] == 1 else label for label, name in self.name.items()}
        cells = self.ends["stimulus"].map(own) + self.ends["p_top_k"].map(" ({:.0%})".format)
        ends = cells.groupby([self.ends["dimension"], self.ends["end"]]).agg(", ".join).unstack()
        yield table("The ends of each dimension", text, ends[["low", "high"]], prose=True)
        for name, found in self.properties.categories.items():
            yield self._category_table(name, found)
        if self.properties.numbers:
            text = (
                "R² is the share of a property's variance that a direction in the space predicts "
                f"for left-out stimuli. {INTERVALS} Degrees give its angle to the nearest "
                "dimension."
            )
            rows = pd.DataFrame(self.properties.numbers).T.astype({"dimension": int})
            rows = rows.drop(columns=["sd", "cone"]).rename(columns={"mean": "R²"})
            yield table("Properties", text, rows.rename_axis("property"))

    def _members(self) -> dict[int, list[str]]:
        return {k: sorted(some) for k, some in enumerate(self.clusters["members"], 1)}

    def _clusters(self, verdict: str) -> tuple[str, list[str]]:
        if self.clusters.empty:
            return f"No main clusters stand out by themselves. {verdict}", []
        count, held = len(self.clusters), self.clusters["size"].sum()
        share = "all" if held == len(self.name) else f"{held:,} of the"
        items = []
        for k, row in enumerate(self.clusters.head(MOST_LISTED).itertuples(), 1):
            items.append(
                f"Cluster {k}, of {row.size:,}: {self._examples(row.members, row.examples)} "
                f"(probability of exactly these members: {_percent(row.support)})."
            )
        return (
            f"{counted(count, 'main cluster')} hold{'s' * (count == 1)} {share} "
            f"{len(self.name):,} stimuli. {verdict}",
            items + _rest(count),
        )

    def _examples(self, members: frozenset[str], central: Sequence[str]) -> str:
        """Where names are shared, such as species, the most frequent say more than the central."""
        names = pd.Series([self.name[label] for label in sorted(members)]).value_counts(sort=False)
        if len(names) < len(members):
            shown = names.nlargest(4).index.tolist()
        else:
            shown = names.index.tolist() if len(names) <= 5 else [self.name[x] for x in central]
        return ", ".join(shown) + " and others" * (len(shown) < len(names))

    def _dimensions(self) -> tuple[str, list[str]]:
        fit, items = self.fit, []
        text = f"The number of dimensions that matter is {fit.dimensions().in_words}."
        if fit.model.dimensions != "auto":
            text += f" The model was limited to {fit.model.dimensions}."
        for dimension in fit.dimensions_that_matter[:MOST_LISTED]:
            rows = self.ends[self.ends["dimension"] == dimension]
            low, high = (
                ", ".join(rows.loc[rows["end"] == end, "stimulus"].map(self.name).unique())
                for end in ("low", "high")
            )
            share = f"{fit.variance_shares[dimension]:.0%} of the variance"
            items.append(f"Dimension {dimension} ({share}) runs from {low} to {high}.")
        text += f" {fit.dimensions().orientation}".rstrip()
        text += " The ends of one that can rotate are a convention." * bool(fit.free_axes)
        return text, items + _rest(len(fit.dimensions_that_matter))

    def _category_table(self, name: str, found: pd.DataFrame) -> Table:
        text = (
            "Separation is the silhouette: 0 for stimuli that are as near to another category as "
            "to their own, and near 1 for those far nearer to their own. The p value compares it "
            "with shuffled labels. Compactness is 1 − the mean distance within the category / that "
            "of all pairs. Strays are nearer to another category, with a probability over 90%. "
            "Brackets hold central 90% intervals."
        )
        rows = found[["size"]].assign(
            separation=with_intervals(found),
            p_value=found["p_value"],
            compactness=with_intervals(found, "compactness"),
            nearest=found["nearest"].astype(str),
            strays=found["strays"].map(", ".join),
        )
        rows.index = rows.index.astype(str)
        return table(f"Categories of {quote(name)}", text, rows, prose=True)

    def _counts(self, labels: Iterable[str]) -> str:
        counts = pd.Series([self.name[label] for label in labels]).value_counts(sort=False)
        return ", ".join(name + f" ({n})" * (n > 1) for name, n in counts.items())


def _categories(name: str, rows: pd.DataFrame) -> str:
    rows = rows.dropna(subset="mean").sort_values("mean")
    apart, along = int(rows["apart"].sum()), int(rows["along"].sum())
    best, worst = (
        f"{quote(str(rows.index[i]))} at {estimate(rows.iloc[i], 'z.2f')}" for i in (-1, 0)
    )
    strays = sum(map(len, rows["strays"]))
    sentences = [
        f"Of the {counted(len(rows), 'category', 'categories')} of {quote(name)}, "
        f"{apart or 'none'} clearly stand{'s' * (apart < 2)} apart from the others.",
        f"Separation, from −1 to 1, is highest for {best}"
        f"{f', and lowest for {worst}' * (len(rows) > 1)}.",
    ]
    if along:
        sentences.append(
            f"The space still holds {counted(along, 'category', 'categories')} in another way: "
            f"a direction predicts membership with an R² over {HELD}."
        )
    elif strays:
        sit = counted(strays, "stimulus sits", "stimuli sit")
        sentences.append(f"{sit} with another category.")
    return " ".join(sentences)


def _number(name: str, row: pd.Series) -> str:
    if row["low"] <= 0:
        return f"No direction in the space clearly predicts {quote(name)}."
    return (
        f"A direction in the space predicts {estimate(row, '.0%')} of the variance of "
        f"{quote(name)}. It lies {row['degrees']:.0f}° from dimension {row['dimension']:.0f}."
    )


def _rest(count: int) -> list[str]:
    return [f"The tables give the other {count - MOST_LISTED}."] * (count > MOST_LISTED)


def _percent(probability: float) -> str:
    return (
        "over 99%"
        if probability > 0.99
        else "under 1%"
        if probability < 0.01
        else f"{probability:.0%}"
    )
