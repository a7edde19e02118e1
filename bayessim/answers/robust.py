"""Which conclusions change without some people, or under other priors."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayessim.answers import main_results, variants
from bayessim.answers.pair_draws import require_fit
from bayessim.answers.variants import Variant
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.results.caveats import verdict_notes
from bayessim.fitting.exclusion import Without, reasons_of, without_people
from bayessim.fitting.fit import Fit
from bayessim.fitting.named_priors import Priors
from bayessim.likelihoods.guessing import flagged
from bayessim.noted import noted
from bayessim.posterior.intervals import interval_ends, summarise
from bayessim.similarity.priors import Prior
from bayessim.wording import counted, quote_some

SAME_MAP = 0.95  # a correlation
FAR = 1.0  # a shift, in posterior standard deviations
AS_FITTED, MAP, DIMENSIONS = "as fitted", "correlation of the map", "number of dimensions"
# The power on each density, which doubles or halves a normal one's standard deviation.
POWERS = {
    "wider priors": (1 / 4, "under priors twice as wide"),
    "narrower priors": (4, "under priors half as wide"),
}
MEANING = (
    "`shift` is the change in the mean, in standard deviations of the fit's posterior. A "
    f"result has `changed` if the map correlates below {SAME_MAP}, "
    "the number of dimensions is another, an "
    "effect's interval excludes 0 in only one of the two analyses or on other sides, its dimension "
    f"is not found again, or a parameter shifts by more than {FAR:g}."
)


def robustness(
    fit: Fit,
    *,
    without: Without | None = None,
    priors: Mapping[str, Prior] | None = None,
    probability: float = 0.9,
    **options: Any,
) -> pd.DataFrame:
    """The main results as fitted, without some people, and under other priors.

    The sentence for a paper is printed under the table, and is in `.attrs["sentence"]`.

    Args:
        without: The people to leave out. By default those with a `p_guessing` above 0.5.
        priors: Priors to try, as for `Model`. By default all priors are made twice as wide, and
            then half as wide. `{}` tries none.
        options: For any refits, as for `Model.fit`. Each starts from this fit.

    Columns:
        mean, low, high: The result, with its central interval.
        shift: The change in the mean, in standard deviations of the fit's posterior.
        changed: Whether the conclusion is another.
        how: Whether the draws were "reweighted", or the model was "refitted".
    """
    require_fit(fit)
    interval_ends(probability)
    variants.check_refittable(fit)
    people = _flagged(fit) if without is None else list(reasons_of(without))
    without_people(fit.trials, people)  # refuse an unknown name before any refit
    found: dict[str, tuple[str, Variant]] = {}
    for name, words, others in _other_priors(fit, priors):
        found[name] = words, variants.with_priors(fit, others, options)
    if people:
        who = counted(len(people), "participant")
        why = " who probably guessed" * (without is None)
        words = f"without {who}{why} ({quote_some(people, len(people))})"
        found = {f"without {who}": (words, variants.without(fit, people, options))} | found

    main = _results(fit, fit, probability)
    tables = {AS_FITTED: main.assign(shift=0.0, changed=False, how="")}
    for name, (_, variant) in found.items():
        other = _results(variant.fit, fit, probability)
        tables[name] = _compared(main, other).assign(how=variant.how)
    table = pd.concat(tables, names=["analysis", "result"]).swaplevel()
    sentence = _sentence(table, found, main["kind"], probability)
    table = table.loc[main.index].drop(columns=["sd", "kind"])
    nobody = ["Nobody has a p_guessing above 0.5."] * (
        without is None and _judges(fit) and not people
    )
    result = noted(table, [sentence, *nobody, MEANING, *verdict_notes(fit)])
    result.attrs["sentence"] = sentence
    return result


def _judges(fit: Fit) -> bool:
    return bool(fit.specification.settings.get("guessing"))


def _flagged(fit: Fit) -> list[str]:
    return flagged(fit.participants()) if _judges(fit) else []


def _other_priors(
    fit: Fit, given: Mapping[str, Prior] | None
) -> Iterator[tuple[str, str, Mapping[str, Prior]]]:
    if given is None:
        named = fit.specification.named_priors
        for name, (power, words) in POWERS.items():
            yield name, words, {key: x.powered(power) for key, x in named.items()}
    elif others := Priors.checked(given):
        listed = ", ".join(f"{name} ~ {prior}" for name, prior in others.items())
        yield "other priors", f"under other priors ({listed})", others


def _results(fit: Fit, like: Fit, probability: float) -> pd.DataFrame:
    rows = {MAP: {"mean": 1.0 if fit is like else main_results.map_correlation(fit, like)}}
    if isinstance(fit, EmbeddingFit) and fit.model.dimensions == "auto":
        found = fit.dimensions(probability)
        rows[DIMENSIONS] = {
            "mean": found.count,
            "low": found.interval[0],
            "high": found.interval[1],
        }
    parts = {
        "map": pd.DataFrame.from_dict(rows, orient="index"),
        "effect": summarise(main_results.effect_draws(fit, like), probability),
        "parameter": summarise(main_results.parameter_draws(fit), probability),
    }
    table = pd.concat(x.assign(kind=kind) for kind, x in parts.items() if len(x))
    return table.reindex(columns=["mean", "sd", "low", "high", "kind"])


def _compared(main: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    other = other.reindex(main.index).assign(kind=main["kind"])
    shift = (other["mean"] - main["mean"]) / main["sd"]
    own, theirs = (np.sign(x["low"]) + np.sign(x["high"]) for x in (main, other))
    changed = (own != theirs).where(main["kind"] == "effect", shift.abs() > FAR)
    changed[MAP] = not other.loc[MAP, "mean"] >= SAME_MAP
    if DIMENSIONS in main.index:
        changed[DIMENSIONS] = other.loc[DIMENSIONS, "mean"] != main.loc[DIMENSIONS, "mean"]
    return other.assign(shift=shift, changed=changed.astype(bool))


def _sentence(
    table: pd.DataFrame,
    found: Mapping[str, tuple[str, Variant]],
    kinds: pd.Series,
    probability: float,
) -> str:
    if not found:
        return "No other analysis was asked for."
    *rest, last = (words for words, _ in found.values())
    least = np.floor(1000 * table.loc[MAP, "mean"].drop(AS_FITTED).min(skipna=False)) / 1000
    sentences = [
        f"We repeated the analysis {', '.join(rest)}{' and ' * bool(rest)}{last}.",
        f"The log similarities correlated with the reported ones at {least:.3f}"
        f"{' or more' * bool(rest)}.",
    ]
    changed = table[table["changed"]].drop(index=MAP, level="result", errors="ignore")
    for name, (words, variant) in found.items():
        opening = f"{words[0].upper()}{words[1:].split(' (')[0]}"
        own = changed[changed.index.get_level_values("analysis") == name].droplevel("analysis")
        if len(own):
            each = (_change(str(x), table.loc[(x, AS_FITTED)], row) for x, row in own.iterrows())
            sentences.append(f"{opening}, {'; '.join(each)}.")
        if variant.failed:
            sentences.append(f"{opening}, the refit did NOT converge, so its figures may be wrong.")
    held = ["the number of dimensions stayed the same"] * (DIMENSIONS in kinds)
    held += [f"the same effects had {probability:.0%} intervals that excluded 0"] * (
        "effect" in kinds.values
    )
    held += ["no parameter moved by more than one posterior standard deviation"] * (
        "parameter" in kinds.values
    )
    if held:
        text = f"{', '.join(held[:-1])}{', and ' * (len(held) > 1)}{held[-1]}."
        sentences.append(f"Otherwise, {text}" if len(changed) else text[0].upper() + text[1:])
    return " ".join(sentences)


def _change(result: str, before: Any, after: pd.Series) -> str:
    if result == DIMENSIONS:
        return f"the {result} was {after['mean']:.0f} and not {before['mean']:.0f}"
    if pd.isna(after["mean"]):
        return f"the result {result!r} was not found again"
    was, now = (f"{x['mean']:.3g} ({x['low']:.3g} to {x['high']:.3g})" for x in (before, after))
    return f"{result!r} went from {was} to {now}"
