"""The column names of the tables, and how headers are matched to them."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from bayessim.tables.cells import header_key, header_words
from bayessim.tables.limits import MAX_REFERENCES

REFERENCES = tuple(f"ref{i}" for i in range(1, MAX_REFERENCES + 1))
CHOICES = tuple(f"choice{i}" for i in range(1, MAX_REFERENCES + 1))
ITEMS = ("item1", "item2", "item3")
SHOWN = ("query", *REFERENCES, *ITEMS, "item4")
ANSWERS = (*CHOICES, "odd")
PAIR_ANSWERS = ("more_similar_pair", "more_different_pair")  # of quadruples: 1 or 2, and no label
TRIAL_COLUMNS = (
    *(*SHOWN, *ANSWERS, *PAIR_ANSWERS),
    *("n_select", "ranked", "participant", "group", "rt_ms", "catch"),
)
EXPORT_COLUMNS = ("stimulus", "choices", "response", "head", "left", "right", "winner")
DIRECTIONS = ("similarity", "dissimilarity")
MEANS = ("mean_similarity", "mean_dissimilarity")
VALUES = (*DIRECTIONS, *MEANS, "rating", "response", "value", "score", "distance")
CROSSED = "/"  # joins the levels of several factors into the name of a group
PEOPLE = ("participant", "group")
# Taken for the participant in every kind, in this order.
PARTICIPANT_NAMES = (
    *("participant_id", "subject", "subject_id", "worker_id", "prolific_pid"),
    *("participant_private_id", "participant_nr", "participant_number", "participant_code"),
    *("subject_nr", "subject_number", "subject_code", "subj", "subj_id", "sub_id", "pid", "ppt"),
    *("rater", "rater_id", "sorter", "respondent", "respondent_id", "panelist", "assessor"),
)
_PERSON_KEYS = {"id", "sub", "s", "ss", "sid", "uid", "pp", "ppn", "vp", "name", "initials", "code"}
_PERSON_WORDS = {"participant", "subject", "subj", "rater", "worker", "user", "person", "judge"}
_PERSON_WORDS |= {"observer", "prolific", "respondent", "consumer", "listener", "child", "sona"}
_PERSON = re.compile(
    r"(p|pp|ppt|vp|j|r|sub|subj|subject|participant|sorter|judge|rater|person|user)[\W_]*\d+"
    r"|r_\w{15}|[\da-f]{24}",
    re.IGNORECASE,
)
_OCCASIONS = {"session", "sess", "wave", "phase", "visit", "day", "block", "round", "run", "pass"}
_OCCASIONS |= {"rep", "repetition", "repeat", "condition", "cond", "timepoint", "sitting", "board"}
_SUMMARY = re.compile(
    "(grand|row|col|column|overall|group)?"
    "(totals?|sum|means?|average|avg|median|sd|std|stdd?ev|standarddeviation|sem)"
    "(ratings?|similarity|dissimilarity|distance|score)?"
)

_ANSWER_WORDS = {"response", "resp", "answer", "winner", "chosen", "selected", "selection"}
_ANSWER_WORDS |= {"choices", "buttonpressed", "keypress"}


_BY_KEY = {header_key(name): name for name in TRIAL_COLUMNS}
_BY_KEY |= {f"reference{i}": name for i, name in enumerate(REFERENCES, start=1)}
_BY_KEY |= {"choice": "choice1", "nselected": "n_select", "isranked": "ranked"}


class Vocabulary(NamedTuple):
    """The column names that a reader understands."""

    by_key: Mapping[str, str]
    known: frozenset[str]  # the keys by which a header is found
    targets: tuple[str, ...]  # of columns=
    listing: str  # those, in words
    stand_ins: Mapping[str, tuple[str, ...]]  # other names, taken where a column is absent


def vocabulary(
    own: tuple[str, ...], stand_ins: Mapping[str, tuple[str, ...]], known: tuple[str, ...] = ()
) -> Vocabulary:
    """A kind's `own` columns, with those that every kind may have."""
    names = (*own, *PEOPLE)
    # x and y could as well be two cells of a row, such as the names of two piles.
    telling = (*names, *known, *PARTICIPANT_NAMES[:5], "trial_type", "time_elapsed", "response_id")
    return Vocabulary(
        {header_key(name): name for name in names},
        frozenset(key for key in map(header_key, telling) if len(key) > 1),
        names,
        ", ".join(names),
        {**stand_ins, "participant": PARTICIPANT_NAMES},
    )


TRIALS = vocabulary(TRIAL_COLUMNS, {}, (*_BY_KEY, *EXPORT_COLUMNS, "timeline_variables"))._replace(
    by_key=_BY_KEY,
    targets=(*TRIAL_COLUMNS, *EXPORT_COLUMNS),
    listing="query, ref1 to ref8, choice1 to choice8, n_select, ranked, item1 to item4, odd, "
    "more_similar_pair, more_different_pair, participant, group, rt_ms, catch",
)


def is_summary(label: str) -> bool:
    """Whether a row or column is labelled as a margin is."""
    return _SUMMARY.fullmatch(header_key(label)) is not None


def summaries_among(people: Iterable[str]) -> set[str]:
    """SD and Sem are also what people are called, so they count only beside a mean or total."""
    found = set(filter(is_summary, people))
    return found if any(len(header_key(x)) > 3 or header_key(x) == "avg" for x in found) else set()


def look_like_people(labels: Collection[str]) -> bool:
    """Whether most are written as p01, sub-7 or a recruiting service's code."""
    found = sum(_PERSON.fullmatch(label) is not None for label in labels)
    return found >= max(2, len(labels) / 2)


def names_people(header: str, cells: pd.Series) -> bool:
    return (
        header_key(header) in _PERSON_KEYS
        or not header_words(header).isdisjoint(_PERSON_WORDS)
        or look_like_people(cells[:5000].unique().tolist())
    )


def names_occasions(header: str) -> bool:
    return not header_words(header).isdisjoint(_OCCASIONS)


def trial_column(header: str) -> str | None:
    """The column of the trial table that a header means, if any."""
    return _BY_KEY.get(header_key(header))


def looks_like_answer(header: str) -> bool:
    return header_key(header).rstrip("0123456789") in _ANSWER_WORDS


def is_out_of_range(header: str) -> bool:
    """Whether a header such as ref0 or ref9 numbers a stimulus that would go unread."""
    numbered = re.fullmatch(r"(ref|reference|choice|item)\d+", header_key(header))
    return numbered is not None and trial_column(header) is None
