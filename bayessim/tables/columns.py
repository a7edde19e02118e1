"""The column names of the tables, and how headers are matched to them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from bayessim.tables.limits import MAX_REFERENCES

REFERENCES = tuple(f"ref{i}" for i in range(1, MAX_REFERENCES + 1))
CHOICES = tuple(f"choice{i}" for i in range(1, MAX_REFERENCES + 1))
ITEMS = ("item1", "item2", "item3")
SHOWN = ("query", *REFERENCES, *ITEMS)
ANSWERS = (*CHOICES, "odd")
TRIAL_COLUMNS = (*SHOWN, *ANSWERS, "n_select", "ranked", "participant", "group", "rt_ms", "catch")
EXPORT_COLUMNS = ("stimulus", "choices", "response", "head", "left", "right", "winner")
DIRECTIONS = ("similarity", "dissimilarity")
MEANS = ("mean_similarity", "mean_dissimilarity")
VALUES = (*DIRECTIONS, *MEANS, "rating", "response", "value", "score", "distance")
PARTICIPANT_NAMES = ("participant_id", "subject", "subject_id", "worker_id", "prolific_pid")

_ANSWER_WORDS = {"response", "resp", "answer", "winner", "chosen", "selected", "selection"}
_ANSWER_WORDS |= {"choices", "buttonpressed", "keypress"}


def header_key(header: str) -> str:
    """A header without case, spaces and punctuation, so that "RT (ms)" matches rt_ms."""
    return re.sub(r"[\W_]", "", header.casefold())


_BY_KEY = {header_key(name): name for name in TRIAL_COLUMNS}
_BY_KEY |= {f"reference{i}": name for i, name in enumerate(REFERENCES, start=1)}
_BY_KEY |= {"choice": "choice1", "nselected": "n_select", "isranked": "ranked"}
_JUDGMENT_COLUMNS = (
    *("item1", "item2", *DIRECTIONS, *MEANS, "rating"),
    *("item", "x", "y", "board", "pile", "sort"),
    *("participant", "group", "rt_ms"),
)


class Vocabulary(NamedTuple):
    """The column names that a reader understands."""

    by_key: Mapping[str, str]
    known: frozenset[str]  # the keys by which a header is found
    targets: tuple[str, ...]  # of columns=
    listing: str  # those, in words
    stand_ins: Mapping[str, tuple[str, ...]]  # other names, taken where a column is absent


TRIALS = Vocabulary(
    _BY_KEY,
    frozenset(_BY_KEY) | {*EXPORT_COLUMNS, "timelinevariables"},
    (*TRIAL_COLUMNS, *EXPORT_COLUMNS),
    "query, ref1 to ref8, choice1 to choice8, n_select, ranked, item1 to item3, odd, participant, "
    "group, rt_ms, catch",
    {},
)
JUDGMENTS = Vocabulary(
    {header_key(name): name for name in _JUDGMENT_COLUMNS},
    # x and y are left out, since they could as well be the names of two piles.
    frozenset(map(header_key, (*_JUDGMENT_COLUMNS, "query", "ref1", "trial_type", "time_elapsed")))
    - {"x", "y"},
    _JUDGMENT_COLUMNS,
    ", ".join(_JUDGMENT_COLUMNS),
    {
        "item1": ("stimulus1", "stim1", "word1"),
        "item2": ("stimulus2", "stim2", "word2"),
        "participant": PARTICIPANT_NAMES,
    },
)


def trial_column(header: str) -> str | None:
    """The column of the trial table that a header means, if any."""
    return _BY_KEY.get(header_key(header))


def looks_like_answer(header: str) -> bool:
    return header_key(header).rstrip("0123456789") in _ANSWER_WORDS


def is_out_of_range(header: str) -> bool:
    """Whether a header such as ref0 or ref9 numbers a stimulus that would go unread."""
    numbered = re.fullmatch(r"(ref|reference|choice|item)\d+", header_key(header))
    return numbered is not None and trial_column(header) is None
