"""Files and stored data, read as whichever kind of judgment they hold."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from bayessim.errors import InputError
from bayessim.judgments.base.observations import Observations
from bayessim.judgments.choices.answered import Displays
from bayessim.judgments.choices.reader import read_displays, read_trials
from bayessim.judgments.kinds import KINDS
from bayessim.judgments.mixed import Design, Mixed, Study, mix, stored_parts
from bayessim.judgments.reading.intake import Sources
from bayessim.judgments.reading.signs import OtherKind
from bayessim.judgments.reading.sources import kind_of, listed
from bayessim.wording import quote_some

if TYPE_CHECKING:
    import xarray as xr


def read_any(
    source: Sources,
    *,
    kind: str | None = None,
    columns: Mapping[str, str] | None = None,
    skip_bad_rows: bool = False,
    sheet: str | None = None,
    **options: Any,
) -> list[Observations]:
    """One object for each kind among the files, in the order in which the kinds first appear.

    `kind` overrides what the columns suggest. Each of `options` goes to the readers that take it.
    A stated scale makes matrices one person's ratings each, unless other files hold ratings.
    """
    if kind not in (None, *KINDS):
        raise InputError(f"Unknown kind {kind!r}. Use one of {quote_some(KINDS)}.")
    sources = listed(source)
    given = {name: value for name, value in options.items() if value not in (None, False, {})}
    shared = {"columns": columns, "skip_bad_rows": skip_bad_rows, "sheet": sheet}
    if kind is None and given.keys() <= set(KINDS["trials"].options):
        try:
            return [read_trials(sources, **shared, **given)]  # type: ignore[arg-type]
        except OtherKind:
            pass  # only now is it worth opening every file twice
    by_kind: dict[str, list[Any]] = {}
    for one in sources:
        by_kind.setdefault(kind or kind_of(one, columns, sheet), []).append(one)
    if given.keys() & {"levels", "slider"} and kind is None and "ratings" not in by_kind:
        by_kind = {"ratings" if k == "matrix" else k: files for k, files in by_kind.items()}
    found = []
    for name, files in by_kind.items():
        read, own = KINDS[name].read, KINDS[name].options
        found.append(read(files, **shared, **{k: v for k, v in given.items() if k in own}))
    for option in sorted(given.keys() - {o for name in by_kind for o in KINDS[name].options}):
        held = " and ".join(KINDS[name].words for name in by_kind)
        raise InputError(f"The option {option} does not apply to {held}. Leave it out.")
    return found


def read_parts(source: Any) -> list[Observations]:
    """From judgments that were read, files or tables of any kind, or a list of either."""
    if isinstance(source, Mixed):
        return list(source.parts.values())
    if isinstance(source, Observations | Displays):
        return [source if isinstance(source, Observations) else read_trials(source)]
    read = Observations | Displays | Mixed
    if isinstance(source, list | tuple) and any(isinstance(one, read) for one in source):
        return [part for one in source for part in read_parts(one)]
    return read_any(source)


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
        if all(kind_of(one, None, None) == "trials" for one in listed(source)):
            raise
    return read_study(source)


def from_dataset(dataset: xr.Dataset) -> Any:
    """The inverse of any kind's `to_dataset`."""
    if dataset.attrs.get("kind") == Mixed.KIND:
        return Mixed({name: from_dataset(own) for name, own in stored_parts(dataset)})
    return KINDS[dataset.attrs.get("kind", "trials")].data_class.from_dataset(dataset)
