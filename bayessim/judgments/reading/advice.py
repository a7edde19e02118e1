"""Turning a doubt about a file into the calls and commands that read it.

Each reading is tried before it is offered, so that only advice that works is given.
"""

import shlex
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from bayessim.errors import InputError
from bayessim.judgments.base.labelled_rows import some_labels
from bayessim.judgments.base.observations import Observations
from bayessim.judgments.reading.layouts import Options
from bayessim.tables.sheet import Sheet
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import counted

_MOST_TRIES, _MOST_QUESTIONS, _MOST_OFFERED = 40, 4, 8
_MOST_BYTES = 2_000_000  # beyond which trying would make a refusal slow
_FLAGS = {"columns": "column", "keys": "key"}

type Attempt = Callable[[Options], Observations]


def advised(doubt: Unclear, sheets: Sequence[Sheet], options: Options, attempt: Attempt) -> Unclear:
    """`options`, which name the "kind", are those under which the doubt arose.

    The result's readings are whole sets of options.
    """
    queue = [(1, Reading(r.condition, _merged(options, r.options))) for r in doubt.readings]
    tries, can_try = 0, is_small(sheets)
    offered: list[tuple[Reading, str]] = []
    failures, unfinished = list[str](), list[str]()
    while queue and len(offered) < _MOST_OFFERED and tries < _MOST_TRIES:
        asked, reading = queue.pop(0)
        tries += 1
        if not can_try:
            offered.append((reading, ""))
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                offered.append((reading, f" ({_outcome(attempt(reading.options))})"))
        except InputError as error:
            further = _further(reading, error) if asked < _MOST_QUESTIONS else []
            queue[:0] = [(asked + 1, each) for each in further]
            if not further:
                failures.append(f"\nIf {reading.condition}: {error}")
                # The true reading must not go unmentioned because it needs more than an option.
                if asked == 1 and reading.options["kind"] == options.get("kind"):
                    unfinished.append(
                        "\n" + " ".join(x.strip() for x in failures[-1].splitlines()[1:3])
                    )
    advice = "".join(
        f"\nIf {reading.condition}{outcome}:"
        + "".join(f"\n    {line}" for line in _invocations(sheets, reading.options))
        for reading, outcome in offered
    )
    rest = "".join((unfinished if advice else failures)[:2])
    return Unclear(str(doubt) + advice + rest, (r for r, _ in offered))


def is_small(sheets: Sequence[Sheet], most: int = _MOST_BYTES) -> bool:
    sizes = (
        sheet.path.stat().st_size if sheet.path and sheet.path.is_file() else 0 for sheet in sheets
    )
    cells = sum(sheet.array.size for sheet in sheets if sheet.array is not None)
    return sum(sizes) + 8 * cells <= most


def _further(reading: Reading, error: InputError) -> list[Reading]:
    """The answers to the next question, unless they take back what this reading said."""
    return [
        Reading(f"{reading.condition}, and {each.condition}", merged)
        for each in (error.readings if isinstance(error, Unclear) else ())
        if (merged := _merged(reading.options, each.options)) != reading.options
        and all(_keeps(merged[name], value) for name, value in reading.options.items())
    ]


def _keeps(new: Any, old: Any) -> bool:
    if isinstance(old, Mapping):
        return all(new[key] == value for key, value in old.items())
    return new[: len(old)] == old if isinstance(old, list) and old else new == old


def _merged(options: Options, more: Options) -> dict[str, Any]:
    merged = dict(options)
    for name, value in more.items():
        if isinstance(value, Mapping):
            value = {**options.get(name, {}), **value}
        elif name == "missing" and value:
            value = list(dict.fromkeys([*options.get(name, ()), *value]))
        merged[name] = value
    return merged


def _outcome(found: Observations) -> str:
    people = f"; participants: {some_labels(found.participants)}" if found.participants else ""
    return f"{counted(len(found), found.UNIT)}; stimuli: {some_labels(found.stimuli)}{people}"


def _invocations(sheets: Sequence[Sheet], options: Options) -> Iterator[str]:
    paths = [str(sheet.path) for sheet in sheets if sheet.path]
    listed = len(paths) == len(sheets) <= 6
    source = repr(paths if len(paths) > 1 else paths[0]) if listed else "source"
    keywords = "".join(f", {name}={value!r}" for name, value in options.items() if name != "kind")
    yield f"bs.read_{options['kind']}({source}{keywords})"
    if len(paths) == len(sheets):
        flags = [word for name, value in options.items() for word in _flags(name, value)]
        yield shlex.join(["bayessim", "check", *(paths if listed else ["FILES"]), *flags])


def _flags(name: str, value: Any) -> Iterator[str]:
    flag = "--" + _FLAGS.get(name, name).replace("_", "-")
    if value is True:
        yield flag
        return
    if isinstance(value, Mapping):
        texts = [f"{k}={x}" for k, v in value.items() for x in (v if type(v) is list else [v])]
    elif name == "missing":
        texts = list(map(str, value)) or ["none"]
    elif name == "slider" or (isinstance(value, range) and value.step == 1):
        texts = [f"{value[0]:g}:{value[-1]:g}"]
    else:
        texts = [value if isinstance(value, str) else ",".join(map(str, value))]
    for text in texts:
        yield from [f"{flag}={text}"] if text.startswith("-") else [flag, text]
