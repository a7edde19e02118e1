"""Files and stored data, read as whichever kind of judgment they hold."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from bayessim.errors import InputError
from bayessim.judgments.intake import Sources
from bayessim.judgments.item_set_reader import read_arrangements, read_sorts
from bayessim.judgments.item_sets import Arrangements, Sorts
from bayessim.judgments.mixed import Design, Mixed, Study, mix, stored_parts
from bayessim.judgments.pair_reader import read_matrix, read_ratings
from bayessim.judgments.pair_values import Proximities, Ratings
from bayessim.trials import Displays, Trials, read_displays, read_trials
from bayessim.trials.kinds import KINDS, OtherKind
from bayessim.trials.observations import Observations
from bayessim.trials.sources import kind_of, listed
from bayessim.wording import quote_some

if TYPE_CHECKING:
    import xarray as xr

# Each reader, with the options that not all take.
_READERS: dict[str, tuple[Callable[..., Observations], tuple[str, ...]]] = {
    "trials": (read_trials, ("format", "keys", "selected_first")),
    "ratings": (read_ratings, ("direction", "levels", "slider")),
    "arrangements": (read_arrangements, ()),
    "sorts": (read_sorts, ()),
    "matrix": (read_matrix, ("direction",)),
}
_CLASSES: tuple[type[Observations], ...] = (Ratings, Arrangements, Sorts, Proximities)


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
    if kind is None and given.keys() <= set(_READERS["trials"][1]):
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
        read, own = _READERS[name]
        found.append(read(files, **shared, **{k: v for k, v in given.items() if k in own}))
    for option in sorted(given.keys() - {o for name in by_kind for o in _READERS[name][1]}):
        held = " and ".join(KINDS[name] for name in by_kind)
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
    stored = (kind for kind in _CLASSES if dataset.attrs.get("kind") == kind.KIND)
    return next(stored, Trials).from_dataset(dataset)
