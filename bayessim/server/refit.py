"""The background worker's jobs. They only read the database, so they can hold no request up."""

import io
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import pandas as pd

import bayessim as bs
from bayessim.backend.disk import write_whole
from bayessim.judgments.base.observations import Observations
from bayessim.server.answer_tables import trial_table
from bayessim.server.database import FIT, PICTURE, Sql, latest_refit, reading, value
from bayessim.server.media import Stimuli
from bayessim.server.study_settings import StudySettings
from bayessim.server.trial_pool import Shown, shown_in

# Enough to design from, but too short for a verdict.
QUICK = {"chains": 1, "draws": 200}
# One chain that is stuck in one arrangement is too sure of itself. So only chains from fresh,
# separate starts may end a study: where they disagree, the expected correlation falls.
CONFIRMING = {"chains": 4, "draws": 100}
WARM_WARMUP, COLD_WARMUP = 50, 150


@dataclass(frozen=True)
class Refit:
    n_trials: int
    n_people: int
    confirming: bool
    least_correlation: float | None  # the lower end of its interval, in the worst group
    findings: dict[str, Any]
    people: list[tuple[float, float, str]]  # agreement, p_guessing, and whose
    designed: dict[str, list[Shown]]
    revision: int
    last_answer: int


def refit(
    folder: Path, study: StudySettings, stimuli: Stimuli, wanted: int, warm: bool, confirming: bool
) -> Refit:
    """Fit all answers so far, and design `wanted` trials for each group."""
    with reading(folder) as sql:
        last = latest_refit(sql)
        table, later = _fitted(sql, 0), _fitted(sql, last["last_answer"] if last else 0)
        revision = value(sql, "SELECT revision FROM study")
        last_answer = value(sql, "SELECT max(id) FROM answers")
    earlier = _saved_fit(folder)
    start = earlier if warm and not confirming else None
    length = CONFIRMING if confirming else QUICK
    model = bs.Model(dimensions=study.design.dimensions)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", bs.BayessimWarning)
        fit = model.fit(
            _judgments(table, study),
            start=start,
            warmup=COLD_WARMUP if start is None else WARM_WARMUP,
            chains=length["chains"],
            draws=length["draws"],
            thin=1,
            check=False,
            cores=1,
            progress=False,
        )
    fit.save(folder / FIT)

    notes = [str(one.message) for one in caught if one.category is bs.BayessimWarning]
    whole = set(stimuli.labels) <= set(fit.stimuli) and len(fit.groups) == len(study.groups.names)
    if confirming and not fit.finds_structure:
        whole = False
        notes.append("The fit predicts answers no better than guessing, so the study goes on.")
    correlation = bs.expected_correlation(fit)[["mean", "low", "high"]]
    people = fit.participants().reindex(columns=["agreement", "p_guessing"])
    return Refit(
        n_trials=len(table),
        n_people=len(people),
        confirming=confirming,
        least_correlation=float(correlation["low"].min()) if whole else None,
        findings={
            "correlation": correlation.to_dict("index"),
            "check": _check(earlier if last else None, later, study),
            "notes": list(dict.fromkeys(notes)),
        },
        people=[(x.agreement, x.p_guessing, x.Index) for x in people.itertuples()],
        designed=_designed(fit, study, stimuli, wanted) if wanted else {},
        revision=revision,
        last_answer=last_answer,
    )


def draw(folder: Path, stimuli: Stimuli) -> None:
    """The picture of the latest fit's embedding."""
    from matplotlib.figure import Figure  # which the server's own process never needs

    fit = cast(bs.EmbeddingFit, bs.load(folder / FIT))
    files = {label: copy.path for label, copy in stimuli.copies.items() if label in fit.stimuli}
    drawable = stimuli.kind == "image" and len(files) == len(fit.stimuli)
    drawable = drawable and all(file.suffix != ".svg" for file in files.values())
    figure, content = Figure(figsize=(7, 6), layout="constrained"), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        axes = bs.plots.embedding(
            fit,
            figure.subplots(),
            images=files if drawable else None,
            labels=False if drawable else None,
        )
        for line in axes.texts:  # no fit this short can pass the verdict, so that says nothing
            if "NOT converge" in line.get_text():
                line.set(text="A first look, from a short fit. Not for publication.", color="#555")
        figure.savefig(content, format="png", dpi=130)
    write_whole(folder / PICTURE, content.getvalue())


def _fitted(sql: Sql, after: int) -> pd.DataFrame:
    table = trial_table(sql, after)
    unused = ["trial", "answered", "excluded", "why_excluded"]
    return table[~(table["catch"] | table["excluded"])].drop(columns=unused)


def _judgments(table: pd.DataFrame, study: StudySettings) -> Observations:
    if study.trial.type == "rating":
        return bs.read_ratings(table, levels=range(1, study.trial.points + 1), missing=[])
    return bs.read_trials(table, missing=[])  # a stimulus may be called "99"


def _saved_fit(folder: Path) -> bs.Fit | None:
    with suppress(bs.InputError):  # there is none yet, or it is damaged and about to be replaced
        return bs.load(folder / FIT)
    return None


def _check(
    earlier: bs.Fit | None, later: pd.DataFrame, study: StudySettings
) -> dict[str, float] | None:
    """How well the earlier fit predicts the random trials that were answered after it."""
    if earlier is None:
        return None
    later = later[later["source"] == "random"]
    known = [set(earlier.stimuli).issuperset(shown) for shown in shown_in(later)]
    later = later.loc[known]
    if "group" in later:
        later = later[later["group"].isin(earlier.groups)]
    if later.empty:
        return None
    with warnings.catch_warnings(action="ignore"):  # so few trials need not hang together
        score = earlier.score(_judgments(later, study)).iloc[-1]
    measure = "rmse" if study.trial.type == "rating" else "accuracy"
    return {name: float(score[name]) for name in ("trials", measure, f"chance_{measure}")}


def _designed(
    fit: bs.Fit, study: StudySettings, stimuli: Stimuli, wanted: int
) -> dict[str, list[Shown]]:
    displays = bs.design_trials(
        fit,
        dict.fromkeys(fit.groups, wanted) or wanted,
        new_stimuli=stimuli.labels,
        **study.trial.design_options(),
    )
    if not fit.groups:
        return {"": shown_in(displays)}
    return {group: shown_in(displays[displays["group"] == group]) for group in fit.groups}
