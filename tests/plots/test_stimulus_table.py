"""Slips in a table of stimuli must not change a figure's meaning in silence."""

import numpy as np
import pandas as pd
import pytest

from bayessim.errors import BayessimWarning
from bayessim.plots.colouring import Colouring
from bayessim.plots.stimuli import StimulusTable

LABELS = list("abcdefghij")


def colouring(cells):
    table = StimulusTable(pd.DataFrame({"stimulus": LABELS, "size": cells}), LABELS)
    return Colouring(table.values("size", "color"), len(LABELS))


def test_a_spreadsheet_s_error_leaves_a_colour_scale():
    with pytest.warns(BayessimWarning, match="'size', has a spreadsheet error .* for 'j'"):
        found = colouring([*range(9), "#DIV/0!"])
    assert found.scale is not None
    assert np.array_equal(found.colours, colouring([*range(9), None]).colours)


def test_a_word_among_numbers_is_named():
    with pytest.warns(BayessimWarning, match="holds numbers, but also '9 cm'"):
        colouring([*range(9), "9 cm"])


def test_categories_that_differ_in_case_are_named():
    with pytest.warns(BayessimWarning, match="'Mammal' / 'mammal'"):
        found = colouring(["Mammal", "mammal", "mammal ", *["bird"] * 7])
    assert list(found.key) == ["Mammal", "bird", "mammal"]
    with pytest.warns(BayessimWarning, match=r"'bird' / 'bird\.'"):
        colouring(["bird.", *["bird"] * 9])


def test_an_accent_is_the_same_however_it_is_stored():
    table = StimulusTable(None, ["\u00e9", "b"])
    values = table.values({"b": "\u00e0", "e\u0301": "a\u0300"}, "color")
    assert list(Colouring(values, 2).key) == ["\u00e0"]
