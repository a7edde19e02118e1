"""Reading ratings."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from bayessim.errors import InputError, warn
from bayessim.judgments.formats.jspsych.ratings import holds_ratings
from bayessim.judgments.pairs import matrix_layouts, matrix_reader, pair_layouts
from bayessim.judgments.pairs.pair_layouts import ANSWERS, ITEMS, VOCABULARY
from bayessim.judgments.pairs.pair_rows import PairParser, check_codes, checked_whole
from bayessim.judgments.pairs.pair_values import Ratings
from bayessim.judgments.pairs.ranges import (
    DifferentScales,
    describe,
    differ_in_range,
    refuse_scales_within,
)
from bayessim.judgments.pairs.rating_scale import (
    MOST_LEVELS,
    Scale,
    inferred_scale,
    stated_scale,
    whole_range,
)
from bayessim.judgments.reading import codes
from bayessim.judgments.reading.assembly import names_of, report_bad_rows
from bayessim.judgments.reading.common_columns import read_times
from bayessim.judgments.reading.intake import Sources, read_publicly
from bayessim.judgments.reading.layouts import Opened, Options, Reader
from bayessim.tables.labels import distinct_labels
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading
from bayessim.wording import counted, quote_some

_MANY_REVERSED = 0.05  # fewer are named in the summary only


def read_ratings(
    source: Sources | Ratings | np.ndarray,
    *,
    direction: str | None = None,
    levels: Iterable[float] | Iterable[str] | None = None,
    slider: Sequence[float] | None = None,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, Any] | None = None,
    group: str | Sequence[str] | None = None,
    missing: Any = None,
    skip_bad_rows: bool = False,
    sheet: str | None = None,
) -> Ratings:
    """Read and check people's ratings of pairs.

    The options that are not listed here are those of `read_trials`.

    Args:
        source: A path, a DataFrame, or a list of them: a table with `item1`, `item2` and
            `similarity` or `dissimilarity`; one with a column for each pair or each rater; one
            person's matrix; or jsPsych's data. Of several files, one that names no participant is
            taken as one participant, named after the file.
        direction: "similarity" or "dissimilarity", where no column's name says which.
        levels: A Likert scale's levels from the lowest up, such as `range(1, 8)`, or its words.
        slider: The two ends of a slider. Without this or `levels`, the ratings must show the scale.
        layout: "long", "pairs_in_columns", "raters_in_columns", "matrix", "stacked_matrices",
            "saved_distances" or "jspsych".
    """
    if isinstance(levels, Iterator | np.ndarray):
        levels = np.array(
            list(islice(levels, MOST_LEVELS + 1))
        ).tolist()  # it is read more than once
    return read_publicly("ratings", **locals())


def _claims(opened: Opened) -> bool:
    if matrix_reader.holds_means(opened):
        return False
    table = opened.table
    if holds_ratings(table) or pair_layouts.has_pair_columns(opened):
        return True
    if not pair_layouts.has_items(table) or table.find("item3", "odd"):
        return False
    if table.find(*ANSWERS[:2]):
        return True
    # A trial may have a stim1 and a stim2 as well, but then it shows a third stimulus.
    stimuli = set(distinct_labels([table["item1"], table["item2"]]))
    values = pair_layouts.value_columns(opened)
    others = table.columns.keys() - {*ITEMS, "participant", *values}
    shown = (set(distinct_labels([table[name]])) for name in others)
    if any(len(own & stimuli) > max(len(own), len(stimuli)) / 2 for own in shown):
        return False
    return bool(table.filled(*values).any()) if values else len(others) > 1


def _offers(opened: Opened) -> Iterator[Reading]:
    yield from matrix_reader.offers(opened)
    if not matrix_layouts.is_bare(opened):
        yield from pair_layouts.wide_offers(opened)


def _scale_of(parsers: Sequence[PairParser], options: Options) -> Scale:
    """The scale that the ratings show, where none is stated."""
    tables, sets = [parser.table for parser in parsers], [parser.usable for parser in parsers]
    values = np.concatenate(sets)
    stated = whole_range(values)
    check_codes(parsers, options, Reading("the scale goes that far", stated))
    for parser in parsers:
        refuse_scales_within(parser.table, parser.values, parser.column, stated)
    sources = [table.source for table in tables]
    personal = {i for i, table in enumerate(tables) if table["participant"].nunique() == 1}
    differ = partial(differ_in_range, personal=personal)
    if len(sets) > 1 and not codes.all_are_real(options):
        # One file's 99 would pass for the top of another's slider.
        for i, found in enumerate(map(codes.likely_codes, sets)):
            rest = sets[i][~np.isin(sets[i], found)]
            if found and i in differ([*sets[:i], rest, *sets[i + 1 :]]):
                sets[i] = rest
                sources[i] += f", less its {' and '.join(f'{x:g}' for x in found)},"
    if apart := differ(sets):
        raise DifferentScales(
            "These ratings seem to be on different scales: "
            f"{describe(sources, sets, apart)}. Read each scale's "
            "files apart and give the model a list, as in Model().fit([bs.read_ratings(a), "
            "bs.read_ratings(b)]), so that each gets a link of its own.",
            apart,
            [Reading("everybody did see one scale", stated)],
        )
    scale = inferred_scale(values, names_of(tables), doubt=not codes.all_are_real(options))
    if personal and (apart := differ_in_range(sets)):
        warn(
            f"{describe(sources, sets, apart)}. People differ that much, so all were read as "
            f"{scale}. If they saw different scales, read each scale's files apart; if not, state "
            "the scale with levels= (--levels)."
        )
    return scale


def _build(tables: list[Table], options: Options) -> Ratings:
    scale, words = stated_scale(options.get("levels"), options.get("slider"))
    parsers = [PairParser(table, options, False, scale, words) for table in tables]
    if not any(len(parser.usable) for parser in parsers):
        report_bad_rows(tables)
        raise InputError(f"{names_of(tables)} holds no rating of a pair.")
    scale = scale or _scale_of(parsers, options)
    parts = [
        Ratings(**x.fields(("rt_ms",)), scale=scale, rt_ms=read_times(x.table)[~x.table.bad])
        for x in parsers
    ]
    ratings = checked_whole(tables, parts, options)
    found = ratings.reversed_participants
    if found and len(found) >= _MANY_REVERSED * len(ratings.participants):
        warn(
            f"The ratings of {counted(len(found), 'participant')} clearly run against the others': "
            f"{quote_some(found)}. If they saw or took the scale the other way round, reverse "
            "their ratings or leave them out."
        )
    return ratings


READER = Reader(
    VOCABULARY,
    (
        *matrix_layouts.LAYOUTS,
        pair_layouts.JSPSYCH,
        pair_layouts.LONG,
        pair_layouts.PAIRS_IN_COLUMNS,
        pair_layouts.RATERS_IN_COLUMNS,
    ),
    _claims,
    matrix_reader.lacks,
    _offers,
    ITEMS,
    ANSWERS,
    _build,
    also_reads=("matrix",),
)
