"""A wheel must hold every program that a built-in model can ask for."""

import pytest

from bayessim.backend.source import STAN_DIRECTORY
from bayessim.judgments.any_kind import read_design
from tests.install.every_option import cases
from tools.built_in import programs


def test_every_part_is_in_a_program_of_the_wheel():
    held = {part for source in programs().values() for part in source.parts}
    files = {file.stem for file in (STAN_DIRECTORY / "parts").glob("*.stan")}
    assert files == held, "Add the program that uses these parts to tools/built_in.py."


@pytest.mark.parametrize("name", cases())
def test_no_option_or_kind_of_judgment_needs_another_program(name):
    model, study = cases()[name]
    assert model.specify(read_design(study)).source in programs().values()
