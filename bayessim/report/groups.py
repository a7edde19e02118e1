"""The report's part on whether the groups see the same space."""

from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from bayessim import plots
from bayessim.answers.spaces import space_contrast
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.parts.shifts import SURE
from bayessim.report import page_tables
from bayessim.report.figures import Picture, picture
from bayessim.report.table import INTERVALS, Table, table

MOST_LISTED = 30  # stimuli of each contrast
THESE_PEOPLE = "That describes these participants, and not their populations."


class Section(NamedTuple):
    finding: str
    figures: list[Picture]
    tables: list[Table]


def of_groups(fit: EmbeddingFit, appearance: dict[str, Any]) -> Section:
    found = {
        f"{b} against {a}": space_contrast(fit, b, a, ignore_individuals=True)
        for a, b in page_tables.group_pairs(fit)
    }
    caveat = [THESE_PEOPLE] * (not fit.weighting("participant"))
    clearest = max(found.values(), key=lambda x: (x.p_differ, x.stimuli["mean"].max()))
    among = f"This is the clearest of {len(found)} comparisons of groups."
    finding = " ".join([*clearest.of_places(), *caveat, *[among] * (len(found) > 1)])

    look = {name: value for name, value in appearance.items() if name != "images"}
    text = "An arrow leads from a stimulus's place for the second group to that for the first."
    pictures = [
        picture(f"Shifts, {name}", text, partial(plots.shifts, x, **look), 4.6, 6)
        for name, x in found.items()
        if (x.stimuli["p_moved"] > SURE).any()
    ]
    overview = pd.DataFrame(
        {"p_differ": x.p_differ, "stimuli_moved": (x.stimuli["p_moved"] > SURE).sum()}
        | x.likeness["mean"].add_prefix("likeness of ").to_dict()
        | x.noise["mean"].add_prefix("log ratio of ").to_dict()
        for x in found.values()
    ).set_axis(pd.Index(list(found), name="groups"))
    about = (
        "p differ is the probability that two groups' maps differ beyond noise and attention. "
        "Likeness is the correlation of the maps' distances."
    )
    listed = pd.concat({k: x.stimuli[:MOST_LISTED] for k, x in found.items()}, names=["groups"])
    lengths = (
        "How far a stimulus lies from its place for the other group, as a share of the typical "
        f"distance between two stimuli. p moved is the probability of more than {clearest.moved:g}."
        f" Up to {MOST_LISTED} are listed, the surest first. {INTERVALS}"
    )
    tables = [
        table("Do the groups see the same space?", " ".join([about, *caveat]), overview),
        table("Shifts of the stimuli", lengths, listed),
    ]
    return Section(finding, pictures, tables)
