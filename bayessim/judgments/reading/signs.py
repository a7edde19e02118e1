"""Telling which kind of judgment a table holds, so that a reader can name the right one."""

from collections.abc import Collection

from bayessim.judgments.formats import nextml, salmon
from bayessim.judgments.kinds import KINDS
from bayessim.judgments.reading.pair_headers import surely_name_pairs
from bayessim.tables.columns import DIRECTIONS, VALUES
from bayessim.tables.labels import distinct_labels
from bayessim.tables.raw_rows import UNNAMED_FIRST
from bayessim.tables.table import Table, UnclearTrials

RATING_PLUGINS = "slider|likert"


class OtherKind(UnclearTrials):
    """A file of judgments that another reader takes."""


def kinds_in(table: Table) -> list[str]:
    """The kinds that a table's columns suggest, likeliest first. An experiment may hold several."""
    if table.from_matrix or table.find("mean_similarity", "mean_dissimilarity"):
        return ["matrix"]
    plugins = table[table.find("trial_type") or ""]
    rated = bool(plugins.str.contains(RATING_PLUGINS).any())
    paired = table.find("item1") and table.find("item2") and not table.find("item3", "odd")
    item = table.find("item", "stimulus")
    signs = {
        "trials": table.find("ref1", "reference1", "item3", "odd")
        or salmon.recognise(table)
        or nextml.recognise(table)
        or (table.find("stimulus") and table.find("choices") and not paired),
        "arrangements": table.find("final_locations")
        or (item and table.find("x") and table.find("y")),
        "ratings": rated
        or (paired and _rates_its_pairs(table))
        or surely_name_pairs(table.columns),
        "sorts": item and table.find("pile"),
    }
    found = [kind for kind, sign in signs.items() if sign]
    return found or (["sorts"] if _has_sorter_columns(table) else [])


def refuse_other_kinds(table: Table, accepted: Collection[str]) -> None:
    found = kinds_in(table)
    if found and not set(found) & set(accepted):
        raise other_kind(table.source, found[0])


def other_kind(source: str, kind: str) -> OtherKind:
    return OtherKind(
        f"{source} holds {KINDS[kind].words}. Read it with bs.read_{kind}(). If it holds something "
        "else, give its columns our names with columns= (--column)."
    )


def _rates_its_pairs(table: Table) -> bool:
    """A trial may have a stim1 and a stim2 as well, but then it shows a third stimulus."""
    if header := table.find(*DIRECTIONS):
        return bool(table.filled(header).any())
    stimuli = set(distinct_labels([table["item1"], table["item2"]]))
    value = table.find(*VALUES)
    others = table.columns.keys() - {"item1", "item2", "participant", UNNAMED_FIRST, value}
    shown = (set(distinct_labels([table[name]])) for name in others)
    if any(len(labels & stimuli) > max(len(labels), len(stimuli)) / 2 for labels in shown):
        return False
    return bool(table.filled(value).any()) if value else len(others) > 1


def _has_sorter_columns(table: Table) -> bool:
    """A table that describes stimuli looks alike, but calls its first column "stimulus"."""
    others = [c for name, c in table.columns.items() if name not in ("item", UNNAMED_FIRST)]
    return (
        "item" in table.columns
        and table["item"].is_unique
        and len(others) > 1
        and sum(not column.is_unique for column in others) > len(others) / 2
    )
