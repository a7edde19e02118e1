"""The layouts of choices. Each gives the trial table."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np

from bayessim.errors import InputError
from bayessim.judgments import columns
from bayessim.judgments.columns import ANSWERS, CHOICES, ITEMS, PAIR_ANSWERS, SHOWN
from bayessim.judgments.formats import indices, jspsych, nextml, psiz, psychopy, salmon
from bayessim.judgments.formats.jspsych import choices as jspsych_choices
from bayessim.judgments.formats.keys import checked_keys, name_answers
from bayessim.judgments.reading import codes, headers
from bayessim.judgments.reading.layouts import Layout, Opened, never
from bayessim.judgments.reading.selection import set_screens_aside
from bayessim.tables.cells import header_words
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading
from bayessim.wording import quote

_NEEDS = (
    "A trial table needs query, ref1 and ref2, or item1, item2, item3 and odd; or item1 to item4, "
    "with more_similar_pair or more_different_pair."
)
_ORDERS = {
    "cblearn": "a row is the query, the nearer and the farther stimulus",
    "vice": "the odd one out stands last",
    "cblearn-odd": "the odd one out stands first",
}
_NUMBERS_ONLY = re.compile(r'(?:[\s,;"]*+\d[\d.e+-]*+){3,}[\s,;"]*')
_USUAL_WORDS = {
    "query": {"target", "anchor", "probe", "standard", "sample", "cue"},
    "ref1": {"left"},
    "ref2": {"right"},
}


def _is_bare(opened: Opened) -> bool:
    """Whether the source is numbers without a header."""
    lines = (x for x in islice(opened.sheet.lines(), 1000) if x.strip() and x[0] != "#")
    first, *rest = [*islice(lines, 3), ""]
    return opened.sheet.format == "npy" or (
        _NUMBERS_ONLY.fullmatch(first) is not None
        and all(_NUMBERS_ONLY.fullmatch(line) for line in rest[:-1])
    )


def _in_table(test: Callable[[Table], object]) -> Callable[[Opened], bool]:
    return lambda opened: not _is_bare(opened) and bool(test(opened.table))


def _is_psiz(opened: Opened) -> bool:
    path = opened.sheet.path
    return opened.sheet.format == "hdf5" and path is not None and psiz.recognise(path)


def _is_jspsych(table: Table) -> bool:
    shows = table.find("stimulus") and table.find("choices")
    return bool(table.find(*jspsych.RESPONSE) and (jspsych.may_be_export(table) or shows))


def claims(opened: Opened) -> bool:
    def shows_options(table: Table) -> object:
        offers = table.find("stimulus") and table.find("choices")
        paired = table.find("item2", "stimulus2", "stim2", "word2")
        return (
            table.find("ref1", "item3")
            or salmon.recognise(table)
            or nextml.recognise(table)
            or (offers and not paired)
        )

    return _is_psiz(opened) or _in_table(shows_options)(opened)


def lacks(opened: Opened) -> str:
    if _is_bare(opened):
        return (
            f"{opened.sheet.source} holds numbers without a header, so nothing says which column "
            "is which. For rows of three indices, give read_trials a format= (--format): "
            + "; ".join(f"{name!r} if {words}" for name, words in _ORDERS.items())
            + ". For any other layout, save a table with a header."
        )
    return _lacking(opened.table, answered=True)


def offers(opened: Opened) -> Iterator[Reading]:
    if _is_bare(opened):
        yield from (Reading(words, {"format": name}) for name, words in _ORDERS.items())
        return
    table, mapping = opened.table, {}
    for name, words in _USUAL_WORDS.items():
        found = [header for header in table.columns if header_words(header) & words]
        if name not in table.columns and len(found) == 1:
            mapping[found[0]] = name
    if mapping and {*table.columns, *mapping.values()} >= _USUAL_WORDS.keys():
        said = ", ".join(f"{own!r} is {name}" for own, name in mapping.items())
        yield Reading(said, {"columns": mapping})
    if table.columns.keys() >= set(ITEMS):
        for header in filter(columns.looks_like_answer, table.columns):
            for name in PAIR_ANSWERS if table.filled("item4").any() else ["odd"]:
                said = "odd one out" if name == "odd" else name.replace("_", " ")
                yield Reading(f"{header!r} is the {said}", {"columns": {header: name}})


def _needed(table: Table, answered: bool) -> list[str]:
    present, needed = table.columns, []
    if "query" in present or "ref1" in present or not present.keys() & ITEMS:
        needed += ["query", "ref1", "ref2"]
    if (four := table.filled("item4")).any():
        needed += ITEMS if present.keys() & PAIR_ANSWERS or not answered else PAIR_ANSWERS[:1]
    if not needed or (table.filled(*ITEMS) & ~four).any():
        needed += [*ITEMS, "odd"] if answered else ITEMS
    return [*needed, "choice1"] if answered and present.keys() & CHOICES else needed


def _lacking(table: Table, answered: bool) -> str:
    _refuse_stray_numbers(table)
    words = headers.lacking(
        table, _needed(table, answered), "trials" if answered else "displays", _NEEDS
    )
    return words + " Other kinds of judgment have readers of their own (--kind)." * answered


def _refuse_stray_numbers(table: Table) -> None:
    for header in table.columns:
        if columns.is_out_of_range(header) and table.filled(header).any():
            raise InputError(
                f"{table.source} has a column {quote(header)}, but references and choices run "
                "from 1 to 8, and items from 1 to 4. Renumber or rename it."
            )


def check_columns(table: Table, answered: bool) -> None:
    _refuse_stray_numbers(table)
    if not table.columns.keys() >= set(_needed(table, answered)):
        raise InputError(_lacking(table, answered))


def _has_our_columns(table: Table) -> bool:
    _name_the_answer(table)
    return table.columns.keys() >= set(_needed(table, answered=True))


def _name_the_answer(table: Table) -> None:
    """In a log of screens the options stand as shown, and the tool says where the answer is."""
    if table.screens is not None and not table.columns.keys() & {*ANSWERS, "item4"}:
        found = psychopy.answer_columns(table) or ["response"]
        if len(found) == 1:
            table.rename("odd" if "item3" in table.columns else "choice1", *found)


def _set_unanswered_aside(table: Table, opened: Opened, *responses: str) -> None:
    responses += PAIR_ANSWERS
    set_screens_aside(table, SHOWN, (*ANSWERS, *responses))
    if not opened.options.get("missing"):
        return
    cleared = codes.clear_missing_labels(table, SHOWN, opened.options)
    filled = np.column_stack([table.filled(name) for name in ("query", *columns.REFERENCES)])
    whole = filled[:, 2] & (filled[:, :-1] >= filled[:, 1:]).all(axis=1)
    items = np.all([table.filled(name) for name in ITEMS], axis=0)
    missing = cleared & ~whole & ~(items & (table.filled("item4") | table.empty(*PAIR_ANSWERS)))
    for name in table.columns.keys() & (*ANSWERS, *responses):
        coded = codes.given_as_missing(table[name], opened.options)
        # 99 may be a stimulus too.
        for option in table.columns.keys() & SHOWN if name not in PAIR_ANSWERS else ():
            coded &= (table[name] != table[option]).to_numpy(dtype=bool) | ~table.filled(option)
        table.columns[name] = table[name].mask(coded, "")
        missing |= coded & table.empty(*ANSWERS, *responses)
    table.set_aside(missing, codes.MISSING_ANSWER)


def _read_table(convert: Callable[[Table], None], opened: Opened) -> Table:
    table, keys = opened.table, checked_keys(opened.options.get("keys"))
    headers.drop_row_numbers(table)
    convert(table)
    _set_unanswered_aside(table, opened)
    name_answers(table, keys)
    if keys and not table.columns.keys() & ANSWERS:
        raise InputError(
            f"{table.source} has no column of answers for the keys to explain. Name it too, "
            "as in columns={'your name': 'choice1'} (--column)."
        )
    check_columns(table, answered=True)
    return table


def _read_jspsych(opened: Opened) -> Table:
    table = opened.table
    headers.drop_row_numbers(table)
    jspsych_choices.keep_trials(table)
    _set_unanswered_aside(table, opened, table.find(*jspsych.RESPONSE) or "")
    jspsych_choices.read_answers(table, checked_keys(opened.options.get("keys")))
    check_columns(table, answered=True)
    return table


def _read_psiz(opened: Opened) -> Table:
    if opened.sheet.format != "hdf5" or opened.sheet.path is None:
        raise InputError(f"{opened.sheet.source} is no HDF5 file, as PsiZ's are.")
    table = opened.named(psiz.read_psiz(opened.sheet.path))
    check_columns(table, answered=True)
    return table


def _read_indices(name: str, opened: Opened) -> Table:
    if opened.options.keys() & {"columns", "keys"}:
        raise InputError(f"The format {name!r} fixes the columns. Leave columns and keys out.")
    return indices.read_indices(opened.sheet, name)


LAYOUTS = (
    Layout("psiz", "PsiZ's observations", _is_psiz, _read_psiz),
    Layout(
        "salmon",
        "Salmon's responses",
        _in_table(salmon.recognise),
        partial(_read_table, salmon.convert),
    ),
    Layout(
        "next",
        "NEXT's responses",
        _in_table(nextml.recognise),
        partial(_read_table, nextml.convert),
    ),
    Layout("jspsych", "a row for each screen", _in_table(_is_jspsych), _read_jspsych),
    Layout(
        "long",
        "a row for each trial",
        _in_table(_has_our_columns),
        partial(_read_table, _name_the_answer),
    ),
    *(
        Layout(name, f"three indices, where {words}", never, partial(_read_indices, name))
        for name, words in _ORDERS.items()
    ),
)
