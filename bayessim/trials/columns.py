"""The column names of the trial table, and how headers are matched to them."""

import re

from bayessim.trials.limits import MAX_REFERENCES

REFERENCES = tuple(f"ref{i}" for i in range(1, MAX_REFERENCES + 1))
CHOICES = tuple(f"choice{i}" for i in range(1, MAX_REFERENCES + 1))
ITEMS = ("item1", "item2", "item3")
SHOWN = ("query", *REFERENCES, *ITEMS)
ANSWERS = (*CHOICES, "odd")
TRIAL_COLUMNS = (*SHOWN, *ANSWERS, "n_select", "ranked", "participant", "group", "rt_ms", "catch")
EXPORT_COLUMNS = ("stimulus", "choices", "response", "head", "left", "right", "winner")

_ANSWER_WORDS = {"response", "resp", "answer", "winner", "chosen", "selected", "selection"}
_ANSWER_WORDS |= {"choices", "buttonpressed", "keypress"}


def header_key(header: str) -> str:
    """A header without case, spaces and punctuation, so that "RT (ms)" matches rt_ms."""
    return re.sub(r"[\W_]", "", header.casefold())


_BY_KEY = {header_key(name): name for name in TRIAL_COLUMNS}
_BY_KEY |= {f"reference{i}": name for i, name in enumerate(REFERENCES, start=1)}
_BY_KEY |= {"choice": "choice1", "nselected": "n_select", "isranked": "ranked"}
HEADER_KEYS = frozenset(_BY_KEY) | {*EXPORT_COLUMNS, "timelinevariables"}


def trial_column(header: str) -> str | None:
    """The column of the trial table that a header means, if any."""
    return _BY_KEY.get(header_key(header))


def looks_like_answer(header: str) -> bool:
    return header_key(header).rstrip("0123456789") in _ANSWER_WORDS


def is_out_of_range(header: str) -> bool:
    """Whether a header such as ref0 or ref9 numbers a stimulus that would go unread."""
    numbered = re.fullmatch(r"(ref|reference|choice|item)\d+", header_key(header))
    return numbered is not None and trial_column(header) is None
