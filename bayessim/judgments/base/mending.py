"""Undoing what other programs do to the labels of stimuli and people."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from bayessim.errors import InputError, warn
from bayessim.judgments.columns import ANSWERS, ITEMS, REFERENCES, SHOWN
from bayessim.tables import limits
from bayessim.tables.cells import MISSING_WORDS, is_missing, is_spreadsheet_error, map_distinct
from bayessim.tables.labels import distinct_labels, encode
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import quote, quote_some

_WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]0+")


def stimuli_of(table: Table) -> tuple[str, ...]:
    return distinct_labels(table[name] for name in SHOWN if name in table.columns)


def mend_labels(table: Table, doubt: bool) -> None:
    """Undo what other programs do to labels, and to the empty cells among them."""
    _unify_spelling(table, (*SHOWN, *ANSWERS))
    stimuli = stimuli_of(table)
    for word in stimuli:
        if word.casefold() in MISSING_WORDS or word == "-1":
            _undo_filler(table, word, stimuli, doubt)
    _reject_errors(table, SHOWN, ("participant", "group"))
    for name in table.columns.keys() & ANSWERS:
        words = [w for w in table[name].unique().tolist() if w.casefold() in MISSING_WORDS]
        _clear(table, [name], [word for word in words if word not in stimuli])


def mend_items(table: Table, names: Sequence[str]) -> tuple[str, ...]:
    """The same for columns in which every cell needs a stimulus. Returns the stimuli."""
    _unify_spelling(table, names)
    _reject_errors(table, names, ("participant", "group", "board", "pile", "sort"))
    for name in names:
        table.reject(~table.filled(name), f"{name} is empty. Name the stimulus.")
    stimuli = distinct_labels(table[name] for name in names)
    limits.check_stimulus_count(len(stimuli), table.source)
    for word in filter(is_missing, stimuli):
        for row in np.flatnonzero(_rows_showing(table, word, names) & ~table.bad)[:1]:
            warn(
                f"{table.where(row)}: {quote(word)} was read as a stimulus. If it means no "
                "stimulus, remove its rows."
            )
    return stimuli


def _unify_spelling(table: Table, stimuli: Sequence[str]) -> None:
    for names in (stimuli, ["participant"], ["group"]):
        _unify_accents(table, [name for name in names if name in table.columns])
    _undo_float_columns(table, stimuli)


def _reject_errors(table: Table, stimuli: Sequence[str], others: Sequence[str]) -> None:
    for word in filter(_is_error, distinct_labels(table[n] for n in stimuli if n in table.columns)):
        table.reject(
            _rows_showing(table, word, stimuli),
            f"{quote(word)} is a spreadsheet's error, not a stimulus. Restore the label.",
        )
    for name in table.columns.keys() & others:
        table.reject(map_distinct(table[name], _is_error, bool), partial(_error_in, table, name))


def _is_error(label: str) -> bool:
    return label == "#N/A" or is_spreadsheet_error(label)  # what a failed look-up leaves


def _error_in(table: Table, name: str, row: int) -> str:
    return f"{table.cell(name, row)}, which is a spreadsheet's error. Restore the label."


def _rows_showing(table: Table, label: str, names: Sequence[str]) -> np.ndarray:
    return (encode(table, names, [label]) == 0).any(axis=1)


def _unify_accents(table: Table, names: list[str]) -> None:
    """macOS stores é as two characters. Nobody could see that difference to correct it."""
    found = set(distinct_labels(table[name] for name in names))
    composed = {label: unicodedata.normalize("NFC", label) for label in found}
    respelled = {old: new for old, new in composed.items() if old != new and new in found}
    for name in names if respelled else ():
        table.columns[name] = table[name].replace(respelled)


def _clear(table: Table, names: Iterable[str], words: list[str]) -> None:
    for name in names:
        if words and name in table.columns:
            table.columns[name] = table[name].mask(table[name].isin(words), "")


def _undo_float_columns(table: Table, names: Sequence[str]) -> None:
    """pandas writes 3 as 3.0 in a column with gaps, and as 3 in a column without."""
    found = {n: distinct_labels([table[n]]) for n in names if n in table.columns}
    floats = [n for n, seen in found.items() if seen and all(map(_WHOLE_FLOAT.fullmatch, seen))]
    others = {label for name in found.keys() - floats for label in found[name]}
    # Among labels such as 0.5 and 1.0, the ".0" is part of the name.
    if not floats or any(map(_WHOLE_FLOAT.fullmatch, others)):
        return
    if any(label.lstrip("-").isdecimal() for label in others):
        example = found[floats[0]][0]
        for name in floats:
            table.columns[name] = table[name].str.replace(r"[.,]0+$", "", regex=True)
        warn(
            f"{table.source}: {', '.join(floats)} held only labels like {quote(example)}, as "
            "columns with empty cells often do. They were read as whole numbers, like the rest."
        )


def _undo_filler(table: Table, word: str, stimuli: Sequence[str], doubt: bool) -> None:
    """R writes NA in unused cells, but NA can be a stimulus as well."""
    codes = encode(table, SHOWN, [word])
    is_word, is_other = codes == 0, codes == -2
    n_query = 1 + len(REFERENCES)
    in_use = is_word[:, :3].any(axis=1) & is_other[:, :n_query].any(axis=1)
    items = slice(n_query, n_query + len(ITEMS))
    in_use |= is_word[:, items].any(axis=1) & is_other[:, items].any(axis=1)
    in_use |= (is_word[:, : n_query - 1] & is_other[:, 1:n_query]).any(axis=1)
    among_numbers = word != "-1" and all(label.isdecimal() or label == word for label in stimuli)
    if in_use.any() and not among_numbers:
        return
    if not in_use.any() and is_word.sum(axis=1).max() > 1:
        _clear(table, (*SHOWN, *ANSWERS), [word])
        warn(f"{table.source}: {quote(word)} only fills unused cells, so it was read as empty.")
    elif not _is_error(word):
        why = "all others are numbers" if among_numbers else "it only ever stands last"
        found = f"{table.where(int(is_word.any(axis=1).argmax()))}: {quote(word)}"
        if doubt:
            raise Unclear(
                f"{found} may mean no stimulus, since {why}.",
                [
                    Reading("it means none", {"missing": [word]}),
                    Reading("it is a stimulus", {"missing": []}),
                ],
            )
        warn(f"{found} was read as a stimulus, though {why}. If it means none, empty its cells.")


def refuse_float_spellings(tables: Sequence[Table], stimuli: Sequence[str]) -> None:
    """3 beside 3.0 is one stimulus split in two, in a way that no whole column explains."""
    known = set(stimuli)
    for label in stimuli:
        if (whole := _WHOLE_FLOAT.fullmatch(label)) and whole[1] in known:
            for table in tables:
                if (rows := _rows_showing(table, label, (*SHOWN, "item"))).any():
                    raise InputError(
                        f"{table.where(int(rows.argmax()))}: {quote_some([whole[1], label])} "
                        "would be two stimuli. Spell them alike, or name them more distinctly."
                    )
