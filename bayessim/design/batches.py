"""Handing trials out to participants."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayessim.arguments import usable_seed, whole_number
from bayessim.design import request
from bayessim.design.designer import with_shuffled_positions
from bayessim.design.pair_design import pairs_to_rate
from bayessim.errors import InputError
from bayessim.judgments import Ratings
from bayessim.judgments.unanswered import lists_pairs, unrated
from bayessim.tables.files import TableSource
from bayessim.tables.limits import check_trial_count
from bayessim.trials import MAX_TRIALS, Displays, read_displays
from bayessim.wording import counted, quote_some

People = int | Iterable[object]


def assign_trials(
    displays: TableSource | Displays,
    participants: People | Mapping[str, People],
    *,
    shared: int = 0,
    catch: int = 0,
    seed: int | None = None,
) -> pd.DataFrame:
    """A batch: each participant's trials in a random order, with shuffled screen positions.

    It adds the columns `participant`, `trial` (the participant's order, from 1), `shared`, and
    `catch` if there are catch trials. With its answers filled in, it reads back as trials.

    Args:
        displays: The trials or pairs to deal out evenly, as `design_trials` gives them.
        participants: How many, or their labels; or either for each group, as in
            `{"novice": 8, "expert": ["ann", "bo"]}`. Labels that are made up carry a mark of the
            batch, so that different people in two waves are not taken for one.
        shared: How many of the displays go to everybody, to measure agreement.
        catch: How many catch trials each participant gets on top. They show a stimulus twice.
        seed: The same seed and displays give the same batch.
    """
    rng = np.random.default_rng(usable_seed(seed))
    return _assigned(_read(displays), participants, shared, catch, rng)


def _read(source: Any) -> Displays | Ratings:
    if lists_pairs(source):
        return unrated(source, "dissimilarity" if "dissimilarity" in source else "similarity")
    return read_displays(source)


def _assigned(
    displays: Displays | Ratings,
    participants: People | Mapping[str, People],
    shared: int,
    catch: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    twice = displays.is_catch if isinstance(displays, Displays) else displays.is_self_pair
    if displays.participants or twice.any():
        raise InputError(
            "These displays already name participants or hold catch trials. Give the table as "
            "design_trials made it."
        )
    shared = whole_number("shared", shared, 0, len(displays))
    catch = whole_number("catch", catch, 0, MAX_TRIALS)
    order = rng.permutation(len(displays))
    for_all, for_one = order[:shared], order[shared:]
    people = _people(participants, displays, for_one)
    check_trial_count(len(for_one) + len(people) * (shared + catch), "The batch")
    groups = tuple(sorted(set(people.values()) - {""}))
    group_of = np.array([groups.index(group) if group else -1 for group in people.values()])

    owner = _dealt(displays, for_one, np.array(list(people.values())))
    if not shared and len(np.unique(owner)) < len(people):
        idle = list(people)[np.setdiff1d(np.arange(len(people)), owner)[0]]
        raise InputError(
            f"No trial is left for the participant {idle!r}. Design more trials"
            f"{f' for {people[idle]!r}' if people[idle] else ''}, or use fewer participants."
        )
    everybody = np.arange(len(people))
    person = np.concatenate([owner, np.repeat(everybody, shared), np.repeat(everybody, catch)])
    models = rng.integers(len(displays), size=len(people) * catch)
    source = np.concatenate([for_one, np.tile(for_all, len(people)), models])
    role = np.repeat(["own", "shared", "catch"], [len(owner), len(people) * shared, len(models)])

    rows = np.lexsort((rng.random(len(person)), person))
    person, role = person[rows], role[rows]
    batch: Any = replace(
        _with_catch_trials(displays[source[rows]], role == "catch", rng),
        participants=tuple(people),
        participant=person,
        groups=groups,
        group=group_of[person],
    )
    table = (
        pairs_to_rate(batch, rng)
        if batch.kind.row == "pair"
        else with_shuffled_positions(batch, rng).to_frame()
    )
    added = {"trial": table.groupby("participant").cumcount() + 1, "shared": role == "shared"}
    for name in added.keys() & set(table):
        raise InputError(f"The displays have a column {name!r}, which a batch needs. Rename it.")
    return table.assign(**added)


def _people(
    given: People | Mapping[str, People], displays: Displays | Ratings, rows: np.ndarray
) -> dict[str, str]:
    """Each participant's group, or ""."""
    if isinstance(given, Mapping):
        by_group = dict(
            zip(request.label_list("participants", given.keys()), given.values(), strict=True)
        )
    elif len(displays.groups) < 2:
        by_group = {(*displays.groups, "")[0]: given}
    elif isinstance(given, Iterable):
        raise InputError(
            f"The displays are for the groups {quote_some(displays.groups)}. Say who is in which, "
            f"as in participants={{{displays.groups[0]!r}: ['ann', 'bo'], ...}}."
        )
    else:
        sizes = np.bincount(displays.group[rows], minlength=len(displays.groups))
        by_group = dict(zip(displays.groups, _in_proportion(given, sizes), strict=True))

    mark = hashlib.sha256(displays.shown.tobytes() + repr(displays.stimuli).encode()).hexdigest()
    labels: list[str] = []
    groups = []
    for group, own in by_group.items():
        if not isinstance(own, Iterable):
            count = whole_number("participants", own, 1, MAX_TRIALS)
            own = [f"p{mark[:6]}-{len(labels) + i + 1:03}" for i in range(count)]
        own = request.label_list("participants", own)
        labels += own
        groups += [group] * len(own)
    if missing := [group for group in displays.groups if group not in groups]:
        raise InputError(f"No participant is in {quote_some(missing)}. Give each group some.")
    if not labels:
        raise InputError("participants is empty. Give their number or their labels.")
    return dict(zip(request.label_list("participants", labels), groups, strict=True))


def _in_proportion(count: int, sizes: np.ndarray) -> list[int]:
    """Participants for each group, so that the longest sitting is as short as can be."""
    most = max(len(sizes), sizes.sum())
    name = f"participants, for {counted(len(sizes), 'group')} and {counted(sizes.sum(), 'trial')},"
    shares = np.ones(len(sizes), dtype=int)
    for _ in range(
        whole_number(name, count, len(sizes), most if sizes.any() else MAX_TRIALS) - len(sizes)
    ):
        shares[np.argmax((sizes + 1e-9) / shares)] += 1
    return shares.tolist()


def _dealt(displays: Displays | Ratings, rows: np.ndarray, group_of: np.ndarray) -> np.ndarray:
    """Who gets each of these rows: the people of its group in turn."""
    owner = np.resize(np.arange(len(group_of)), len(rows))
    for code, group in enumerate(displays.groups):
        own = displays.group[rows] == code
        owner[own] = np.resize(np.flatnonzero(group_of == group), own.sum())
    return owner


def _with_catch_trials(
    batch: Displays | Ratings, where: np.ndarray, rng: np.random.Generator
) -> Displays | Ratings:
    """Those rows keep their type, and get random stimuli, the first of them twice.

    Designed options are all close to the query, which would make its copy needlessly hard to find.
    """
    shown = batch.shown.copy()
    for row in np.flatnonzero(where):
        drawn = rng.choice(len(batch.stimuli), (shown[row] >= 0).sum() - 1, replace=False)
        shown[row, : len(drawn) + 1] = [drawn[0], *drawn]
    return replace(batch, shown=shown)
