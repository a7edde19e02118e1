"""A methods paragraph to paste into a paper, from what a fit records about itself."""

from collections.abc import Iterable, Sequence

from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.geometry.dimensions import ESTABLISHED, LEAST_SHARE, RELIED_ON
from bayessim.fitting.fit import Fit
from bayessim.judgments.mixed import Study, choices_in, in_words, only_choices, spans
from bayessim.report.references import REFERENCES
from bayessim.trials import Trials, TrialType
from bayessim.wording import counted

SOFTWARE = {"arviz": "ArviZ", "cmdstan": "CmdStan", "numpy": "NumPy", "python": "Python"}


def paragraph(fit: Fit) -> str:
    sentences = [
        *fit.exclusions(),
        *_data(fit.trials),
        *fit.specification.sentences(),
        "The table gives the priors and fixed values.",
        _sampler(fit),
        *_convergence(fit),
        *(_dimensions(fit) if isinstance(fit, EmbeddingFit) else ()),
        _software(fit),
    ]
    return " ".join(sentences)


def priors(fit: Fit) -> dict[str, str]:
    return fit.info["prior_texts"]


def references(fits: Sequence[Fit]) -> list[str]:
    """The works that the paragraphs cite, and for several fits that of their comparison."""
    text = " ".join(map(paragraph, fits)) + "Vehtari et al., 2017" * (len(fits) > 1)
    return sorted(full for citation, full in REFERENCES.items() if citation in text)


def _data(trials: Study) -> Iterable[str]:
    people = f" by {counted(len(trials.participants), 'participant')}" * bool(trials.participants)
    groups = f" in {len(trials.groups):,} groups" * (len(trials.groups) > 1)
    amount = (
        counted(len(trials), "similarity judgment")
        if only_choices(trials) is not None
        else in_words(trials)
    )
    yield f"We analysed {amount} of {len(trials.stimuli):,} stimuli{people}{groups}."
    if (chosen := choices_in(trials)) is not None:
        yield from _choices(chosen)
    if skipped := sum(part.n_skipped_rows for _, part, _ in spans(trials)):
        yield f"We skipped {counted(skipped, 'unusable row')} of the data."


def _choices(trials: Trials) -> Iterable[str]:
    for kind, rows in trials.by_type():
        which = "each trial" if len(rows) == len(trials) else counted(len(rows), "trial")
        yield f"In {which}, the task was to {_task(kind)} ({kind})."
    if len(catch := trials.catch):
        yield (
            f"We left {counted(len(catch), 'further catch trial')} ({catch['passed'].sum():,} "
            "passed) out of the model."
        )


def _task(kind: TrialType) -> str:
    if kind.odd_one_out:
        return "pick the odd one out of three stimuli"
    if kind.quadruple:
        return "say which of two pairs of stimuli was the more similar, or differed more"
    among = f"of {kind.n_references} references"
    if kind.n_select == 1:
        return f"select the one {among} that was most similar to a query"
    if kind.ranked and kind.n_select == kind.n_references - 1:
        return f"rank {kind.n_references} references by their similarity to a query"
    order = "in order of similarity" if kind.ranked else "in any order"
    return f"select the {kind.n_select} {among} that were most similar to a query, {order}"


def _sampler(fit: Fit) -> str:
    info, sizes = fit.info, fit.posterior.sizes
    thinning = f", keeping one iteration in {info['thin']}" * (info["thin"] > 1)
    start = ", starting from an earlier fit" if info["warm_start"] else ""
    return (
        f"{fit.sampler.sentence(info)} We ran {counted(sizes['chain'], 'chain')} of "
        f"{sizes['draw']:,} draws after {info['warmup']:,} iterations of warm-up{start}{thinning} "
        f"(seed {info['seed']})."
    )


def _convergence(fit: Fit) -> Iterable[str]:
    verdict, statistics = fit.diagnose(), fit.idata["sample_stats"].to_dataset()
    if remedies := fit.info["remedies"]:
        yield (
            "These are the final draws, after the convergence checks had led to "
            f"{counted(len(remedies), 'automatic rerun')} or extension{'s' * (len(remedies) > 1)}."
        )
    yield f"The chains {'converged' if verdict.converged else 'did NOT converge'}."
    if len(table := verdict.table):
        yield (
            f"Over {len(table):,} similarity ratios and parameters, the largest R-hat was "
            f"{table['r_hat'].max():.3f} and the smallest bulk effective sample size was "
            f"{table['ess_bulk'].min():,.0f} (Vehtari et al., 2021), with "
            f"{counted(int(statistics['diverging'].sum()), 'divergence')}."
        )
        if "energy_error" in statistics:
            biased = any(problem.kind == "bias" for problem in verdict.problems)
            yield f"The check of the energy error and step size {'FAILED' if biased else 'passed'}."
    if not fit.finds_structure:
        yield "The model predicted left-out answers NO better than guessing."


def _dimensions(fit: EmbeddingFit) -> Iterable[str]:
    if fit.finds_structure:
        found = fit.dimensions()
        high = found.interval[1]
        more = f", and up to {high} may have done so" * (high > found.count)
        own = f" (or {RELIED_ON:.0%} for some participant)" * bool(fit.weighting("participant"))
        yield (
            f"With a posterior probability of {ESTABLISHED:.0%} or more, at least "
            f"{counted(found.count, 'dimension')} held {LEAST_SHARE:.0%} or more of the "
            f"embedding's variance each{own}{more}."
        )


def _software(fit: Fit) -> str:
    versions = [f"{SOFTWARE.get(name, name)} {v}" for name, v in fit.info["versions"].items()]
    return f"We used {', '.join(versions)}."
