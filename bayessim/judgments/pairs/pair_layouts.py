"""The layouts of tables of pairs. Each gives a long table with one of `ANSWERS` for its values."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from bayessim.errors import InputError
from bayessim.judgments.columns import DIRECTIONS, MEANS, VALUES, summaries_among, vocabulary
from bayessim.judgments.formats import jspsych, psychopy
from bayessim.judgments.formats.jspsych import ratings as jspsych_ratings
from bayessim.judgments.pair_headers import (
    Family,
    are_pairs,
    are_question_numbers,
    pair_families,
    refuse_measures,
    the_ratings,
    unsplit_headers,
)
from bayessim.judgments.reading import codes, headers, wide
from bayessim.judgments.reading.layouts import Layout, Opened
from bayessim.tables.cells import header_key, header_words, holds_numbers
from bayessim.tables.raw_rows import UNNAMED_FIRST
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import quote_some

ITEMS = ("item1", "item2")
ANSWERS = (*DIRECTIONS, *MEANS, "rating")
VOCABULARY = vocabulary(
    (*ITEMS, *ANSWERS, "rt_ms"),
    {f"item{i}": (f"stimulus{i}", f"stim{i}", f"word{i}") for i in (1, 2)},
    known=("stimulus1", "stimulus2", "stim1", "stim2", "word1", "word2", "timeline_variables"),
)
_OURS = (*ITEMS, "participant", "group", "rt_ms", UNNAMED_FIRST)
_RATER_STEMS = {"r", "p", "s", "j", "pp", "sub", "subj", "subject", "rater", "judge", "participant"}
_ANSWERING = {"sim", "similarity", "similar", "dissim", "dissimilarity", "relatedness", "rating"}
_ANSWERING |= {"judgment", "judgement", "answer", "resp", "response", "slider", "likert"}
_ANSWERING |= {"alike", "likeness", "close", "closeness", "resemblance"}
_NOT_ANSWERING = {"rt", "time", "confidence", "conf", "start", "started", "stopped", "id", "sd"}
_NOT_ANSWERING |= {"duration", "min", "max", "type", "index", "n"}


def has_items(table: Table) -> bool:
    return table.columns.keys() >= set(ITEMS)


def _numeric(table: Table) -> list[str]:
    return [name for name in table.columns if name not in _OURS and holds_numbers(table[name])]


def _named_like_answer(header: str) -> bool:
    words = header_words(header)
    return bool(words & _ANSWERING and not words & _NOT_ANSWERING)


def value_columns(opened: Opened) -> list[str]:
    """The columns that could be the values of a long table. It takes exactly one."""
    table = opened.table
    if named := [name for name in (*DIRECTIONS, *MEANS) if name in table.columns]:
        return named[:1]  # the direction picks among several
    if "rating" in table.columns and "rating" in (*opened.mapping, *opened.mapping.values()):
        return ["rating"]
    usual = [header for name in VALUES if (header := table.find(name))]
    usual = [header for header in usual if holds_numbers(table[header])] or usual
    usual += [h for h in psychopy.answer_columns(table) if not header_words(h) & _NOT_ANSWERING]
    rivals = _numeric(table)
    if len(usual) != 1 or rivals == usual or not _describes_pairs(table, usual[0]):
        rivals = list(filter(_named_like_answer, rivals))
    return list(dict.fromkeys([*usual, *rivals, *_raters(table)])) if usual else []


def _describes_pairs(table: Table, name: str) -> bool:
    """Whether it is the same for everybody, as a distance that the experimenter set is."""
    if not has_items(table) or table["participant"].nunique() < 2:
        return False
    by_pair = table[name].groupby([table[item] for item in ITEMS])
    return 2 * by_pair.ngroups <= len(table) and by_pair.nunique().max() == 1


def _is_long(opened: Opened) -> bool:
    return has_items(opened.table) and len(value_columns(opened)) == 1


def _read_long(opened: Opened) -> Table:
    if not _is_long(opened):
        readings = list(column_offers(opened))
        raise Unclear(lacks(opened), readings) if readings else InputError(lacks(opened))
    if (value := value_columns(opened)[0]) not in ANSWERS:
        opened.table.ignore({"rating"} & opened.table.columns.keys())
        opened.table.rename("rating", value)
    return opened.table


def _is_jspsych(opened: Opened) -> bool:
    table = opened.table
    return jspsych_ratings.holds_ratings(table) or bool(
        jspsych.may_be_export(table) and table.find(*jspsych.RESPONSE)
    )


def _read_jspsych(opened: Opened) -> Table:
    jspsych_ratings.convert(opened.table, opened.options.get("where", {}).get("question"))
    return opened.table


def families(opened: Opened) -> list[Family]:
    """Where a survey's headers only number its questions, their wording may name the pairs."""
    table = opened.table
    found = pair_families(table.columns)
    if not any(family.sure for family in found):
        worded = {text: name for name, text in table.subheader.items() if name in table.columns}
        by_wording = [
            family._replace(pairs={worded[text]: pair for text, pair in family.pairs.items()})
            for family in pair_families(worded)
            if family.sure
        ]
        found = by_wording or found
    return [family for family in found if family.sure] or found


def has_pair_columns(opened: Opened) -> bool:
    return not has_items(opened.table) and any(family.sure for family in opened.once(families))


def _read_pair_columns(opened: Opened) -> Table:
    table, found = wide.with_index(opened.table), opened.once(families)
    if not found:
        raise InputError(f"{table.source} has no columns named for pairs, as 'cat vs dog' is.")
    pairs = the_ratings(found, table, opened.options.get("where", {}).get("question")).pairs
    refuse_measures(pairs, table)
    rest = [name for name in table.columns if all(name not in family.pairs for family in found)]
    if unclear := unsplit_headers(rest, pairs):
        raise InputError(
            f"{table.source}: the columns {quote_some(unclear)} seem to be pairs, but do not "
            "show where one label ends. Name every pair as in 'sea lion vs cat'."
        )
    headers.drop_row_numbers(table)
    table.rename("participant", "id", "response_id", UNNAMED_FIRST)
    if "participant" not in table.columns and len(table) > 1:
        table.run = np.arange(len(table))
    beside = {}
    for family in (family for family in found if family.pairs is not pairs):
        by_pair = {pair: header for header, pair in family.pairs.items()}
        beside[f"{family.name} columns"] = [by_pair.pop(pair, "") for pair in pairs.values()]
    first, second = zip(*pairs.values(), strict=True)
    wide.melt(table, {"rating": list(pairs)}, {"item1": first, "item2": second}, beside)
    return table


def _raters(table: Table) -> list[str]:
    """Columns such as r1, r2 …, unless each merely describes one item of the pair."""
    series = defaultdict(list)
    for header in table.columns if "participant" not in table.columns else ():
        numbered = re.fullmatch(r"(\D*)\d+", header_key(header))
        if numbered and numbered[1] in _RATER_STEMS:
            series[numbered[1]].append(header)
    found = [own for own in series.values() if len(own) > 1]
    if len(found) != 1 or not has_items(table):
        return []
    describes = (
        not table[item].is_unique and table[name].groupby(table[item]).nunique().max() == 1
        for item, name in zip(ITEMS, found[0], strict=False)
    )
    return [] if all(describes) else found[0]


def has_rater_columns(opened: Opened) -> bool:
    table = opened.table
    if not has_items(table) or not _raters(table):
        return False
    return not table.find(*VALUES) and not any(map(_named_like_answer, _numeric(table)))


def _rater_columns(table: Table) -> list[str]:
    """Without a series to go by, every column of numbers that is no margin."""
    found = _raters(table) or set(_numeric(table)) - summaries_among(table.columns)
    return [name for name in table.columns if name in found or name in table.confirmed]


def _read_rater_columns(opened: Opened) -> Table:
    table = opened.table
    headers.require(table, ITEMS, "ratings", "A column for each rater needs item1 and item2.")
    if not (raters := _rater_columns(table)) or "participant" in table.columns:
        raise InputError(f"{table.source} has no column of numbers for each rater.")
    codes.set_margins_aside(table, "item1", opened.options)
    table.ignore((table.columns.keys() & ANSWERS) - set(raters))
    wide.melt(table, {"rating": raters}, {"participant": list(map(table.own_name, raters))})
    return table


def lacks(opened: Opened) -> str:
    table, kind = opened.table, opened.options["kind"]
    if has_items(table) and (found := value_columns(opened) or _numeric(table)):
        return f"{table.source}: nothing says which of {quote_some(found, 12)} holds the judgments."
    if not has_items(table) and are_question_numbers(table.columns):
        return (
            f"{table.source}: its headers are question numbers, and nothing names the pairs. Head "
            "each column as in 'cat vs dog', or export the wording of the questions with them."
        )
    texts = (name for name in table.columns if not holds_numbers(table[name]))
    for name in () if has_items(table) else texts:
        if are_pairs(table[name][:200].unique().tolist()):
            return (
                f"{table.source}: the column {table.own_name(name)!r} names both stimuli of a "
                "pair. Split it into the columns item1 and item2."
            )
    needs = {
        "ratings": "Ratings need item1, item2, and similarity or dissimilarity; or a column for "
        "each pair, named as in 'cat vs dog'; or a matrix with the same labels on its rows and "
        "columns.",
        "matrix": "A matrix is a square or a triangle with the same labels on its rows and "
        f"columns, or a table with item1, item2, and {' or '.join(MEANS)}.",
    }
    value = "similarity" if not value_columns(opened) else "item1"
    return headers.lacking(table, list(dict.fromkeys((*ITEMS, value))), kind, needs[kind])


def column_offers(opened: Opened) -> Iterator[Reading]:
    table = opened.table
    if not has_items(table):
        if len(paired := _columns_of_one_set(table)) == 2 and not table.columns.keys() & ITEMS:
            mapping = dict(zip(paired, ITEMS, strict=True))
            yield Reading(f"{paired[0]!r} and {paired[1]!r} are the pair", {"columns": mapping})
        return
    found = value_columns(opened) or _numeric(table)
    for name in sorted(found, key=lambda name: not _named_like_answer(name))[:3]:
        own = table.own_name(name)
        yield Reading(f"{own!r} is the judgment", {"columns": {own: "rating"}})


def _columns_of_one_set(table: Table) -> list[str]:
    """The columns of text that share labels with another, as the two of a pair do."""
    labels = {
        name: set(cells[:2000].unique()) - {""}
        for name, cells in table.columns.items()
        if name not in _OURS and not holds_numbers(cells)
    }
    return [
        name
        for name, own in labels.items()
        if any(2 * len(own & other) >= len(own) > 1 for n, other in labels.items() if n != name)
    ]


def wide_offers(opened: Opened) -> Iterator[Reading]:
    table = opened.table
    if has_items(table):
        if "participant" not in table.columns and len(raters := _rater_columns(table)) > 1:
            yield Reading(f"{quote_some(raters, 4)} are raters", {"layout": "raters_in_columns"})
    elif opened.once(families) and not are_question_numbers(table.columns):
        yield Reading("the headers name pairs", {"layout": "pairs_in_columns"})


JSPSYCH = Layout("jspsych", "a row for each screen", _is_jspsych, _read_jspsych)
LONG = Layout("long", "a row for each judgment", _is_long, _read_long)
PAIRS_IN_COLUMNS = Layout(
    "pairs_in_columns", "a column for each pair", has_pair_columns, _read_pair_columns
)
RATERS_IN_COLUMNS = Layout(
    "raters_in_columns", "a column for each rater", has_rater_columns, _read_rater_columns
)
