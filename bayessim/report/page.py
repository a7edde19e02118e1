"""Putting the page together."""

import os
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from bayessim.backend.disk import write_output
from bayessim.comparison import compare
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit
from bayessim.fitting.predictive_checks import CHECK_DRAWS
from bayessim.inference.progress import Progress
from bayessim.judgments import read_study
from bayessim.judgments.mixed import only_choices
from bayessim.plots.explorer.content import content
from bayessim.plots.explorer.widget import Explorer, policy, templates
from bayessim.plots.stimuli import PerStimulus, StimulusTable
from bayessim.report import figures, findings, groups, methods, page_tables, people_tables, trust
from bayessim.report.properties import examine
from bayessim.report.stimulus_results import StimulusResults
from bayessim.tables.files import TableSource

STAGES = 7


def write_report(
    fit: Fit | Mapping[str, Fit],
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    held_out: Any = None,
    stimuli: TableSource | None = None,
    color: PerStimulus | None = None,
    labels: PerStimulus | bool | None = None,
    images: PerStimulus | os.PathLike[str] | None = None,
    properties: str | Sequence[str] | None = None,
    progress: bool | None = None,
) -> Path:
    """Write one offline page with a map to explore, the findings and the methods; return its path.

    Args:
        fit: One fit; or named fits of the same trials, which are compared, and of which the best
            is shown in full.
        held_out: Judgments that were not fitted, for scores and a calibration plot.
        stimuli: As in `plots.embedding`; so are `color`, `labels` and `images`.
        properties: Columns of `stimuli` with categories or numbers, to look for in the space. By
            default the first few that hold such, beginning with `color`.
        progress: Whether to show a bar. By default in terminals and notebooks.
    """
    fits, path = _named(fit), Path(path).expanduser()
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it first.")
    held_out = None if held_out is None else read_study(held_out)
    appearance = {"stimuli": stimuli, "color": color, "labels": labels, "images": images}
    with Progress(progress) as bar:
        bar.plan(STAGES)

        def stage(text: str) -> None:
            bar.stage(text)
            bar.advance(1)

        stage("Checking the fit")
        ranking = compare(fits) if len(fits) > 1 else None
        if ranking is not None:
            fits = {name: fits[name] for name in ranking.index}
        name, best = next(iter(fits.items()))
        remarks = {name: findings.remarks(each) for name, each in fits.items()}
        parts = _of_stimuli(best, appearance, properties, stage)
        stage("Checking the participants")
        with best.predictor.sharing(only_choices(best.trials), CHECK_DRAWS):
            people = best.participants() if best.trials.participants else None
            stage("Scoring the fit")
            tables = list(page_tables.of_fit(best, held_out))
        parts["people"] = [] if people is None else list(people_tables.of_fit(best, people))
        sentences = list(findings.of_fit(best, held_out))
        if isinstance(best, EmbeddingFit) and best.finds_structure:
            reliability = best.reliability()
            sentences += trust.of_map(reliability)
            parts["tables"].append(trust.reliability_table(reliability, findings.warnings(best)))
        if people is not None and best.finds_structure:
            sentences += trust.of_people(people)
        parts["findings"] += [(text, []) for text in sentences]
        parts["tables"] += tables
        stage("Drawing the figures")
        parts["figures"] += figures.of_fit(best, held_out, appearance, people)
        script = (files("bayessim.report") / "page.js").read_text(encoding="utf-8")
        page = (
            templates("bayessim.report", "bayessim.plots")
            .get_template("page.html")
            .render(
                parts,
                title=title
                or ("Similarity analysis" if ranking is None else "Comparison of models"),
                script=script,
                policy=policy(script, *(parts["explorer"].scripts if parts["explorer"] else ())),
                fits=fits,
                best=name,
                summary=findings.summary(best),
                warnings=findings.warnings(best),
                remarks=remarks,
                comparison=None if ranking is None else _comparison(ranking),
                data=best.trials.summary(),
                methods={name: methods.paragraph(each) for name, each in fits.items()},
                priors={name: methods.priors(each) for name, each in fits.items()},
                references=methods.references(list(fits.values())),
            )
        )
        write_output(path, page.encode(errors="replace"))
    return path


def _of_stimuli(
    fit: Fit,
    appearance: dict[str, Any],
    wanted: str | Sequence[str] | None,
    stage: Callable[[str], None],
) -> dict[str, Any]:
    """The map, and the first findings, figures and tables."""
    parts: dict[str, Any] = {"explorer": None, "groups": None}
    parts |= {name: [] for name in ("maps", "findings", "figures", "tables", "asides")}
    if not isinstance(fit, EmbeddingFit):
        if wanted:
            raise InputError("Properties are sought in an embedding, and this fit has none.")
        return parts
    stage("Drawing the map")
    parts["maps"] = figures.maps(fit, appearance)
    table = StimulusTable(appearance["stimuli"], fit.stimuli)
    colour = None if appearance["color"] is None else table.values(appearance["color"], "color")
    colours = [] if colour is None else [colour]
    stage("Finding clusters")
    if fit.finds_structure:
        known = examine(fit, table, wanted, colour)
        results = StimulusResults(fit, table.names(appearance["labels"]), known)
        colours += results.cluster_colours()
        parts |= {"findings": [*results.findings()], "tables": [*results.tables()]}
        parts["asides"] = known.notes
        if results.tree is not None:
            parts["figures"].append(figures.of_tree(results.tree, appearance))
        if fit.specification.shifts:
            parts["groups"] = groups.of_groups(fit, appearance)
            parts["findings"].append((parts["groups"].finding, []))
    stage("Finding neighbours")
    shown = content(fit, table, colours, appearance["labels"], appearance["images"])
    return parts | {"explorer": Explorer(shown)}


def _comparison(ranking: pd.DataFrame) -> dict[str, Any]:
    return {
        "notes": ranking.attrs["notes"],
        "table": page_tables.of_ranking(ranking),
        "figure": figures.of_ranking(ranking),
    }


def _named(fit: Fit | Mapping[str, Fit]) -> dict[str, Fit]:
    fits = dict(fit) if isinstance(fit, Mapping) else {"fit": fit}
    if not fits:
        raise InputError("There are no fits to report. Give a fit, or {'a': fit_a, 'b': fit_b}.")
    for each in fits.values():
        if not isinstance(each, Fit):
            raise InputError(
                f"A report needs sampled fits, and this is a {type(each).__name__}. Give the "
                "result of model.fit or of bs.load, or a dict of them."
            )
    return fits
