"""Files and stored data, read as whichever kind of judgment they hold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bayessim.errors import InputError
from bayessim.judgments.base.labelled_rows import LabelledRows
from bayessim.judgments.base.observations import Observations
from bayessim.judgments.choices.reader import read_displays, read_trials
from bayessim.judgments.kinds import KINDS
from bayessim.judgments.mixed import Design, Mixed, Study, mix, stored_parts
from bayessim.judgments.pairs.ranges import DifferentScales
from bayessim.judgments.reading import intake
from bayessim.judgments.reading.advice import is_small
from bayessim.judgments.reading.layouts import Options
from bayessim.tables.limits import PastLimit
from bayessim.tables.sheet import Sheet
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import quote_some

if TYPE_CHECKING:
    import xarray as xr


_FEW_BYTES = 50_000  # of a file that is tried as every kind
_SHARED = {"layout", "columns", "where", "group", "missing", "skip_bad_rows", "sheet"}


def read_any(
    source: intake.Sources, *, kind: str | None = None, **options: Any
) -> list[Observations]:
    """One object for each kind and scale among the files, in the order in which they appear.

    `kind` overrides what the columns suggest. Each of `options` goes to the readers that take it.
    A stated scale makes matrices one person's ratings each, unless other files hold ratings.
    """
    if kind not in (None, *KINDS):
        raise InputError(f"Unknown kind {kind!r}. Use one of {quote_some(KINDS)}.")
    given = intake.given_options(options)
    stated = given.get("layout", given.get("format"))
    among = [name for name in KINDS if stated in KINDS[name].layouts] or list(KINDS)
    kind = kind or (among[0] if len(among) == 1 else None)
    by_kind: dict[str, list[Sheet]] = {}
    for sheet in intake.open_sheets(source, given.get("sheet")):
        own = kind or intake.kind_of(sheet, given, among) or _unclaimed(sheet, given, among)
        by_kind.setdefault(own, []).append(sheet)
    if given.keys() & {"levels", "slider"} and kind is None and "ratings" not in by_kind:
        by_kind = {"ratings" if k == "matrix" else k: files for k, files in by_kind.items()}
    for option in sorted(given.keys() - _SHARED - {o for k in by_kind for o in KINDS[k].options}):
        held = " and ".join(KINDS[name].words for name in by_kind)
        raise InputError(f"The option {option} does not apply to {held}. Leave it out.")
    return [
        part
        for name, sheets in by_kind.items()
        for part in _by_scale(sheets, _options_of(name, given), several=len(sheets) > 1)
    ]


def _options_of(kind: str, given: Options) -> Options:
    return {k: v for k, v in given.items() if k in (*_SHARED, *KINDS[kind].options)} | {
        "kind": kind
    }


def _by_scale(sheets: Sequence[Sheet], options: Options, several: bool) -> list[Observations]:
    try:
        return [intake.attempt(sheets, options, several)]
    except DifferentScales as found:
        first = [x for i, x in enumerate(sheets) if (i in found.apart) == (0 in found.apart)]
        rest = [sheet for sheet in sheets if sheet not in first]
        return [part for own in (first, rest) for part in _by_scale(own, options, several)]
    except Unclear as doubt:
        raise intake.with_advice(doubt, sheets, options) from None


def _unclaimed(sheet: Sheet, given: Options, among: Sequence[str]) -> str:
    """The kind of a source that shows none: the one that the options mean, or else a refusal."""
    targets = {*given.get("columns", {}).values()} - {"ignore", "answers"}
    meant = [
        name
        for name in among
        if given.keys() - _SHARED <= set(KINDS[name].options)
        and targets <= set(KINDS[name].intake.vocabulary.targets)
    ] or among
    try:
        intake.attempt([sheet], _options_of(meant[0], given))
    except PastLimit:
        raise
    except InputError as error:
        readings = [Reading(f"it holds {KINDS[x].words}", {"kind": x}) for x in meant[1:]]
        if (
            readings
            and is_small([sheet], _FEW_BYTES)
            and not (isinstance(error, Unclear) and error.readings)
        ):
            refusal = intake.with_advice(Unclear(str(error), readings), [sheet], given)
            if refusal.readings:
                raise refusal from None
    return meant[0]


def read_parts(source: Any) -> list[Observations]:
    """From judgments that were read, files or tables of any kind, or a list of either."""
    if _is_read(source):
        parts = source.parts.values()
        return [part if isinstance(part, Observations) else read_trials(part) for part in parts]
    if isinstance(source, list | tuple) and any(map(_is_read, source)):
        return [part for one in source for part in read_parts(one)]
    return read_any(source)


def _is_read(source: Any) -> bool:
    return isinstance(source, LabelledRows | Mixed)


def read_study(source: Any, join: bool = True) -> Study:
    """`read_parts`, as one table of observations. Without `join`, rows keep the order given."""
    return source if isinstance(source, Observations | Mixed) else mix(read_parts(source), join)


def read_design(source: Any) -> Design:
    """Displays, or judgments of any kind, whose answers will be ignored."""
    given = source if isinstance(source, list | tuple) else [source]
    if any(isinstance(one, Observations | Mixed) for one in given):
        return read_study(source)
    try:
        return read_displays(source)
    except InputError:
        if all(intake.kind_of(x, {}) in (None, "trials") for x in intake.open_sheets(source)):
            raise
    return read_study(source)


def from_dataset(dataset: xr.Dataset) -> Any:
    """The inverse of any kind's `to_dataset`."""
    if dataset.attrs.get("kind") == Mixed.KIND:
        return Mixed({name: from_dataset(own) for name, own in stored_parts(dataset)})
    return KINDS[dataset.attrs.get("kind", "trials")].data_class.from_dataset(dataset)
