"""Leaving people out of a fit, so that the methods can say who and why."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bayessim.errors import InputError
from bayessim.judgments.mixed import Study
from bayessim.similarity.lookup import positions
from bayessim.wording import counted, quote_some

type Without = str | Iterable[str] | Mapping[str, str]  # labels, or each with its reason


def reasons_of(without: Without | None) -> dict[str, str]:
    if isinstance(without, Mapping):
        return {str(person): str(why) for person, why in without.items()}
    several = isinstance(without, Iterable) and not isinstance(without, str)
    people: Any = without if several else [] if without is None else [without]
    return dict.fromkeys(map(str, people), "")


def without_people(study: Study, people: Iterable[str]) -> Study:
    if not (people := list(people)):
        return study
    if not study.participants:
        raise InputError(
            f"The {study.UNIT}s name no participants, so nobody can be left out. Add a "
            "`participant` column."
        )
    kept = ~np.isin(study.participant, positions(people, study.participants, "participant"))
    if not kept.any():
        raise InputError("That leaves out every participant. Keep some.")
    return study[kept]


def exclusion_sentences(reasons: Mapping[str, str]) -> list[str]:
    sentences = []
    for why in dict.fromkeys(reasons.values()):
        who = [person for person, own in reasons.items() if own == why]
        because = f" ({why.rstrip('. ')})" if why else ""
        named = quote_some(who, len(who))
        sentences.append(f"We left out {counted(len(who), 'participant')}{because}: {named}.")
    return sentences
