"""Ratings as the data of stan/parts/ratings.stan."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayessim.likelihoods.stan_tables import Layout, none, stacked
from bayessim.likelihoods.task import runs


def rating_data(tasks: Sequence[Any], layout: Layout) -> dict[str, Any]:
    layout = replace(layout, done=0, pairs=[])  # the C++ keeps their pairs to itself
    n_steps, n_edges = np.max([(1, 1), *(task.steps[1].shape for task in tasks)], axis=0)
    widths, shares = np.zeros((len(tasks), n_steps)), np.zeros((len(tasks), n_steps, n_edges))
    tables, people = [], 0
    for scale, task in enumerate(tasks):
        even, share = task.steps
        widths[scale, : len(even)], shares[scale, : len(even), : share.shape[1]] = even, share
        row, pair = layout.rows[task.name], layout.add_pairs(task)
        raters = [own[np.argsort(pair[own], kind="stable")] for own in runs(row, task.person)]
        first, order = np.array([own[0] for own in raters]), np.concatenate(raters)
        places = layout.places(task, first, ("power", "offset", "gain", "noise", "lapse", "width"))
        everybody = np.unique(task.person, return_index=True)[1]
        tables.append(
            {
                "rater_person": people + task.person[first] + 1,
                "reversal_trait": layout.places(task, everybody, ["reversal"])[:, 0]
                * task.reversible,
                "rater_scale": np.full(len(raters), scale + 1),
                "rater_row": row[first] + 1,
                "rater_trait": np.pad(places, [(0, 0), (0, n_steps - len(even))], mode="edge"),
                "rater_count": list(map(len, raters)),
                "rating_pair": pair[order],
                "rating_level": task.level(task.fitted)[order] + 1,
            }
        )
        people += len(everybody)
    by_rater = ("rater_scale", "rater_row", "rater_count", "rater_person")
    whole = dict.fromkeys((*by_rater, "reversal_trait", "rating_pair", "rating_level"), none())
    data = stacked(tables, rater_trait=none(5 + n_steps), **whole)
    return data | {
        "n_raters": len(data["rater_row"]),
        "n_ratings": len(data["rating_pair"]),
        "n_rating_pairs": layout.done,
        "rating_pairs": layout.table(),
        "n_scales": len(tasks),
        "n_steps": int(n_steps),
        "n_edges": int(n_edges),
        "n_levels": np.array([len(task.values) for task in tasks], dtype=int),
        "least_rating_noise": np.array([task.least_noise for task in tasks]),
        "step_width": widths,
        "step_share": shares,
        "most_rating_lapse": 0.5 * any(task.lapses for task in tasks),
        "n_rating_people": people,
    }
