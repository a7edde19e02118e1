"""Putting the page together."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from bayessim.backend.disk import write_output
from bayessim.comparison import compare
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit
from bayessim.judgments import read_study
from bayessim.plots.stimuli import PerStimulus
from bayessim.report import figures, findings, methods, page_tables
from bayessim.tables.files import TableSource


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
) -> Path:
    """Write a page with findings, verdict, data, figures, tables and methods; return its path.

    Args:
        fit: One fit; or named fits of the same trials, which are compared, and of which the best
            is shown in full.
        held_out: Study that were not fitted, for scores and a calibration plot.
        stimuli: As in `plots.embedding`; so are `color`, `labels` and `images`.
    """
    fits, path = _named(fit), Path(path).expanduser()
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it first.")
    held_out = None if held_out is None else read_study(held_out)
    ranking = compare(fits) if len(fits) > 1 else None
    if ranking is not None:
        fits = {name: fits[name] for name in ranking.index}
    name, best = next(iter(fits.items()))
    appearance = {"stimuli": stimuli, "color": color, "labels": labels}
    page = _template().render(
        title=title or ("Similarity analysis" if ranking is None else "Comparison of models"),
        fits=fits,
        best=name,
        warnings=findings.warnings(best),
        findings=list(findings.of_fit(best, held_out)),
        figures=list(figures.of_fit(best, held_out, appearance, images)),
        comparison=None
        if ranking is None
        else {
            "notes": ranking.attrs["notes"],
            "table": page_tables.of_ranking(ranking),
            "figure": figures.of_ranking(ranking),
        },
        data=best.trials.summary(),
        tables=list(page_tables.of_fit(best, held_out)),
        methods={name: methods.paragraph(each) for name, each in fits.items()},
        priors={name: methods.priors(each) for name, each in fits.items()},
        references=methods.references(list(fits.values())),
    )
    write_output(path, page.encode(errors="replace"))
    return path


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


def _template() -> jinja2.Template:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("bayessim.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    ).get_template("page.html")
