"""Checking the rows of a trial table, and turning them into displays and answers."""

from typing import Any

import numpy as np

from bayessim.errors import InputError
from bayessim.judgments.base import mending
from bayessim.judgments.choices.screens import count_repeats, count_twins
from bayessim.judgments.choices.trial_type import distinct_types
from bayessim.judgments.columns import (
    ANSWERS,
    CHOICES,
    ITEMS,
    PAIR_ANSWERS,
    REFERENCES,
    TRIAL_COLUMNS,
)
from bayessim.judgments.reading.common_columns import check_groups, people_in, read_times
from bayessim.tables import labels, limits
from bayessim.tables.cells import map_distinct, number, truth_value
from bayessim.tables.table import Table
from bayessim.wording import quote


class RowParser:
    """Reads all rows at once. Unusable ones are marked in the table and left out of the results."""

    def __init__(self, table: Table, answered: bool, doubt: bool = False) -> None:
        self.table = table
        mending.mend_labels(table, doubt)
        self.stimuli = mending.stimuli_of(table)
        limits.check_stimulus_count(len(self.stimuli), table.source)
        self.four = table.filled("item4")
        self.odd = table.filled(*ITEMS) & ~self.four
        self.shown = self._read_shown()
        self.options = np.where(self.odd[:, None], self.shown[:, :-1], self.shown[:, 1:])
        self.options[self.four, :3] = 0, 1, -1  # its pairs stand in for stimuli
        self.n_options = (self.options >= 0).sum(axis=1)
        self._check_repeats()
        self.has_choices = answered and "choice1" in table.columns
        self.choices = self._read_choices() if answered else np.full_like(self.options, -1)
        self.n_chosen = (self.choices != -1).sum(axis=1)
        self.ranked = self._truth("ranked")
        self.n_select = self._read_n_select()
        self.order = self._read_order()
        self.rt_ms = read_times(table)
        check_groups(table)

    def fields(self) -> dict[str, Any]:
        """The arguments of `Displays`."""
        good = ~self.table.bad
        kinds = np.column_stack(
            [self.n_options, self.n_select, self.ranked != 0, self.odd, self.four]
        )
        types, type_index = distinct_types(kinds[good])
        return people_in(self.table, good) | {
            "stimuli": self.stimuli,
            "shown": self.shown[good],
            "types": types,
            "type_index": type_index,
            "rt_ms": self.rt_ms[good],
            "_carried": self.table.carried(good, TRIAL_COLUMNS),
        }

    def _read_shown(self) -> np.ndarray:
        table, odd = self.table, self.odd | self.four
        names = ("query", *REFERENCES)
        shown = labels.encode(table, names, self.stimuli)
        table.reject(
            odd & (shown >= 0).any(axis=1),
            "it has both a query or references and items. Empty one of the two.",
        )
        shown[odd, :4] = labels.encode(table, (*ITEMS, "item4"), self.stimuli)[odd]
        empty = shown < 0
        table.reject(
            odd & empty[:, :3].any(axis=1),
            lambda row: f"{ITEMS[empty[row].argmax()]} is empty. Name every item.",
        )
        table.reject(
            empty[:, :3].any(axis=1),
            lambda row: (
                f"{names[empty[row].argmax()]} is empty. Name a query and at least two references."
            ),
        )
        table.reject(
            (empty[:, :-1] & ~empty[:, 1:]).any(axis=1),
            lambda row: (
                f"{names[empty[row].argmax()]} is empty, but a later reference is not. "
                "Fill the references from ref1 on, without gaps."
            ),
        )
        return shown

    def _check_repeats(self) -> None:
        marked = self._truth("catch") == 1
        repeats = np.where(self.four, count_twins(self.shown), count_repeats(self.shown))
        first, second = np.sort(self.shown[:, :2]), np.sort(self.shown[:, 2:4])
        self.table.reject(
            self.four & (first == second).all(axis=1),
            "its two pairs are the same, so its answer says nothing. Correct or remove the row.",
        )
        could_be_catch = (repeats == 1) & (self.odd | (count_repeats(self.options) == 0))

        def twice(row: int) -> str:
            codes = self.shown[row][self.shown[row] >= 0]
            remedy = ", or mark it true in a `catch` column" if could_be_catch[row] else ""
            label = quote(self.stimuli[np.bincount(codes).argmax()])
            return f"{label} appears twice in the trial. Correct the label{remedy}."

        self.table.reject((repeats > 0) & ~(marked & could_be_catch), twice)
        self.table.reject(
            marked & (repeats == 0),
            "catch is true, but no stimulus is shown twice, so the trial cannot be scored. "
            "Set catch to false, or remove the row.",
        )

    def _truth(self, name: str) -> np.ndarray:
        values = map_distinct(self.table[name], truth_value, float)
        self.table.reject(
            np.isinf(values),
            lambda row: f"{self.table.cell(name, row)}. Write true or false.",
        )
        return values

    def _read_choices(self) -> np.ndarray:
        table, odd = self.table, self.odd
        needs_answer = (odd | self.has_choices) & ~self.four
        if len(table) and needs_answer.all() and not (table.filled(*ANSWERS) | table.bad).any():
            raise InputError(
                f"{table.source} has no answers: its {'odd' if odd.all() else 'choice'} cells are "
                "all empty, as in a batch that has not been run. Fill in the selected labels."
            )
        choices = labels.encode(table, CHOICES, self.stimuli)
        table.reject(
            np.where(odd, table.filled(*CHOICES), table.filled("odd")),
            "the answer is in the wrong column. Use odd with items, and choice1 with a query.",
        )
        choices[odd, 0] = labels.encode(table, ["odd"], self.stimuli)[odd, 0]
        choices[self.four, 0] = self._read_pair()[self.four]
        empty = choices == -1
        table.reject(
            needs_answer & empty.all(axis=1),
            lambda row: (
                f"{table.cell('odd' if odd[row] else 'choice1', row)}, so the trial is unanswered. "
                "Fill it in, or remove the row."
            ),
        )
        table.reject(
            (empty[:, :-1] & ~empty[:, 1:]).any(axis=1),
            lambda row: (
                f"{CHOICES[empty[row].argmax()]} is empty, but a later choice is not. "
                "Fill the choices from choice1 on, without gaps."
            ),
        )
        return choices

    def _read_pair(self) -> np.ndarray:
        """Each quadruple's more similar pair, from 0."""
        table, pair = self.table, np.full(len(self.table), -1)
        table.reject(
            np.where(self.four, table.filled(*ANSWERS), ~table.empty(*PAIR_ANSWERS)),
            f"the answer is in the wrong column. {' or '.join(PAIR_ANSWERS)} goes with item1 to "
            "item4.",
        )
        for name in (name for name in PAIR_ANSWERS if name in table.columns):
            value, given = map_distinct(table[name], number, float), ~table.empty(name)
            if 0 in value and 2 not in value:  # skipping the zeros would leave the rest reversed
                raise InputError(
                    f"{table.where(int((value == 0).argmax()))}: {table.own_name(name)} is 0, but "
                    "the pairs count from 1. If 0 means item1 and item2, add 1 to the column."
                )
            table.reject(
                given & ~np.isin(value, (1, 2)),
                lambda row, name=name: (  # type: ignore[misc]
                    f"{table.cell(name, row)}. Write 1 for item1 and item2, or 2 for the others."
                ),
            )
            said = np.where(given, (value == 2) == (name == PAIR_ANSWERS[0]), pair)
            table.reject((pair >= 0) & (said != pair), "its two answers disagree. Keep one.")
            pair = said
        table.reject(
            self.four & (pair < 0),
            "the quadruple is unanswered. Write 1 or 2 for its pair, or remove the row.",
        )
        return pair

    def _read_n_select(self) -> np.ndarray:
        table, n_options, n_chosen = self.table, self.n_options, self.n_chosen
        stated = table.numbers("n_select")
        if "n_select" in table.columns:
            table.reject(
                np.isnan(stated) & ~self.odd & (n_options > 2) & (n_chosen == 0),
                "n_select is empty. Write how many references were selected.",
            )
        n_select = np.where(np.isnan(stated), np.maximum(n_chosen, 1), stated)
        most = np.where(self.odd | self.four, 1, n_options)
        table.reject(
            (n_select < 1) | (n_select > most) | (n_select % 1 != 0),
            lambda row: (
                f"n_select is {n_select[row]:g}. "
                + (
                    f"Write 1 for {'a quadruple' if self.four[row] else 'an odd-one-out trial'}."
                    if most[row] == 1
                    else f"With {most[row]} references, write a whole number from 1 to {most[row]}."
                )
            ),
        )
        n_select = np.where(table.bad, 1, n_select).astype(int)
        table.reject(
            (n_select > 1) & np.isnan(self.ranked),
            lambda row: (
                f"{n_select[row]} references are selected, but `ranked` is missing. "
                "Write true there if their order counts, and false if not."
            ),
        )
        table.reject(
            (n_select == n_options) & (self.ranked == 0),
            lambda row: (
                f"n_select is {n_select[row]} and ranked is false: selecting all references "
                "without an order says nothing. Correct either, or remove the row."
            ),
        )
        # The last place in a full ranking may be given or left out.
        full = (self.ranked == 1) & (np.minimum(n_select, n_chosen) >= n_options - 1)
        table.reject(
            (n_chosen > 0) & (n_chosen != n_select) & ~full,
            lambda row: (
                f"n_select is {n_select[row]}, but the number of choices is {n_chosen[row]}. "
                "Make them agree."
            ),
        )
        return n_select

    def _read_order(self) -> np.ndarray:
        """Each row's option positions, chosen ones first and the rest as they stand."""
        table, width = self.table, self.options.shape[1]
        rank = np.tile(np.arange(width, 2 * width, dtype=np.int8), (len(table), 1))
        for place in range(self.n_chosen.max(initial=0)):
            self._rank_choice(place, rank)
        order = np.argsort(rank, axis=1).astype(np.int8)
        order[np.arange(width) >= self.n_options[:, None]] = -1
        return order

    def _rank_choice(self, place: int, rank: np.ndarray) -> None:
        choice = self.choices[:, place]
        given = choice != -1
        matches = (self.options == choice[:, None]) & given[:, None]
        found = matches.any(axis=1)

        def cell(row: int) -> str:
            return self.table.cell("odd" if self.odd[row] else CHOICES[place], row)

        def not_shown(row: int) -> str:
            options = ", ".join(quote(self.stimuli[c]) for c in self.options[row] if c >= 0)
            return f"{cell(row)}, which was not shown as an option. Write one of {options}."

        self.table.reject(given & ~found, not_shown)
        self.table.reject(
            given & (self.choices[:, :place] == choice[:, None]).any(axis=1),
            lambda row: f"{cell(row)}, which was already chosen. Name each choice once.",
        )
        rank[found, matches.argmax(axis=1)[found]] = place
