"""A sampled posterior, of any model of similarity."""

import os
from collections.abc import Collection, Iterable
from copy import deepcopy
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.arguments import whole_number
from bayessim.backend.machine import free_memory, size_text
from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.errors import ConvergenceWarning, InputError, warn
from bayessim.fitting import structure, tree
from bayessim.fitting.answer_model import not_for_arviz
from bayessim.fitting.disputes import disputed_stimuli, similarity_ratios
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.exclusion import exclusion_sentences
from bayessim.fitting.labelled import DRAWS, Draws
from bayessim.fitting.specification import Specification
from bayessim.inference.sampler import Sampler
from bayessim.inference.settings import sampler_named
from bayessim.judgments.mixed import Mixed, in_words
from bayessim.posterior import loo, storage
from bayessim.posterior.diagnosis import Quantities, diagnose
from bayessim.posterior.intervals import summarise
from bayessim.posterior.verdict import Verdict
from bayessim.similarity.lookup import positions
from bayessim.wording import quote_some


class Fit(Estimate):
    """Draws from a posterior. Make one with a model's `fit`, or with `bayessim.load`."""

    def __repr__(self) -> str:
        sizes = self.posterior.sizes
        state = "converged" if self.diagnose().converged else "NOT converged; see diagnose()"
        state += "" if self.finds_structure else "; NO structure found"
        return (
            f"{self.model}\n"
            f"Fitted to {in_words(self.trials)} of {len(self.trials.stimuli):,} stimuli: "
            f"{sizes['chain']} × {sizes['draw']:,} draws, seed {self.info['seed']}, "
            f"{self.info['engine']} engine; {state}."
        ) + "".join(
            f"\n- {x}" for x in [*self.exclusions(), *self.specification.settings.departures()]
        )

    def exclusions(self) -> list[str]:
        """Sentences that say who was left out by `without=`, and why."""
        return exclusion_sentences(self.info.get("without", {}))

    @property
    def sampler(self) -> Sampler:
        return sampler_named(self.info["sampler"])

    def diagnose(self) -> Verdict:
        """Whether the draws can be trusted, in words. `.converged` is a bool."""
        return self._verdict

    def similarity_draws(
        self,
        pairs: Iterable[tuple[Any, Any]],
        group: str | None = None,
        *,
        scaled: bool = False,
        participant: str | None = None,
    ) -> xr.DataArray:
        """(chain, draw, pair) for pairs of labels. The options are those of `similarity`."""
        first, second = pair_positions(pairs, self.stimuli)
        labels = [[self.stimuli[i] for i in side] for side in (first, second)]
        predictor = self.predictor.seen_by(participant)
        values = np.exp(predictor.group_log_similarity(first, second, group, scaled))
        chain, draw = self.posterior["chain"], self.posterior["draw"]
        return xr.DataArray(
            values.T.reshape(len(chain), len(draw), len(first)),
            {
                "chain": chain,
                "draw": draw,
                "pair": [f"{a} ~ {b}" for a, b in zip(*labels, strict=True)],
                "stimulus": ("pair", labels[0]),
                "other": ("pair", labels[1]),
            },
            dims=("chain", "draw", "pair"),
            name="similarity",
        )

    def similarity_matrices(
        self,
        stimuli: Any = None,
        group: str | None = None,
        *,
        scaled: bool = False,
        draws: int | None = None,
    ) -> xr.DataArray:
        """Each draw's similarity matrix, (draw, stimulus, other), for the chosen stimuli or all.

        Draws count from 1 through the chains in turn, as `.draw` does in the tables of draws.
        `draws` keeps that many, evenly spaced. The other options are those of `similarity`.
        """
        chosen, predictor = chosen_stimuli(self, stimuli), self.predictor
        count, total = len(chosen), predictor.n_draws
        n_draws = total if draws is None else min(whole_number("draws", draws, 1), total)
        kept = np.arange(n_draws) * total // n_draws
        predictor = predictor if n_draws == total else predictor.take(kept)
        if (size := 8 * n_draws * count**2) > (free := free_memory()):
            raise InputError(
                f"{n_draws:,} matrices of {count:,} stimuli need {size_text(size)} of memory, and "
                f"{size_text(free)} is free. Name the stimuli that you need, or give draws=."
            )
        values, (first, second) = np.empty((n_draws, count, count)), np.triu_indices(count)
        for part in slices(len(first), CHUNK_VALUES // n_draws):
            i, j = first[part], second[part]
            log_s = predictor.group_log_similarity(chosen[i], chosen[j], group, scaled)
            values[:, i, j] = values[:, j, i] = np.exp(log_s).T
        labels = [self.stimuli[i] for i in chosen]
        coords = {"draw": kept + 1, "stimulus": labels, "other": labels}
        return xr.DataArray(values, coords, name="similarity")

    def parameters(self, probability: float = 0.9) -> pd.DataFrame:
        """Mean, standard deviation and central interval of each single-valued parameter."""
        scalars = {name: x.values.ravel() for name, x in self.posterior.items() if x.ndim == 2}
        return summarise(pd.DataFrame(scalars), probability).rename_axis("parameter")

    def participants(self, probability: float = 0.9) -> pd.DataFrame:
        """A row for each participant: lapse rate with its interval, fit against chance, response
        time and catch trials. `better_than_chance` is 1 - loss / chance_loss.

        Other kinds of judgment have each person's traits, such as their noise. In a mix, rows are
        indexed by kind and participant.
        """
        if not self.trials.participants:
            raise InputError(
                f"The {self.trials.UNIT}s name no participants. Add a `participant` column."
            )
        tables = {
            model.name: model.participant_table(self.predictor, probability)
            for model in self.specification.answer_models
            if model.fitted.participants
        }
        mixed = isinstance(self.trials, Mixed)
        return pd.concat(tables, names=["kind"]) if mixed else tables.popitem()[1]

    def predictive_check(self, probability: float = 0.9, seed: int | None = 0) -> pd.DataFrame:
        """Statistics of the real answers beside those of answers that the fit simulates.

        A `p_value` near 0 or 1 marks something in the data that the model does not reproduce.
        """
        models = self.specification.answer_models
        return pd.concat(x.predictive_table(self.predictor, probability, seed) for x in models)

    def loo(self) -> Any:
        """PSIS-LOO by trial, as ArviZ's result type: how well new trials of the same people would
        be predicted. `elpd_i` and `pareto_k` follow the order of the trials.

        With other judgments, what is left out is one rating, one cell, one board or one sort.
        """
        result = deepcopy(self._loo[0])
        if high := loo.count_high_k(result):
            warn(
                f"Pareto k is above {result.good_k:.2f} for {high:,} of {len(self.trials):,} "
                f"{self.trials.UNIT}s, so their LOO values are unreliable and probably too high. "
                "More draws may help; bs.cross_validate() needs no such approximation."
            )
        return result

    def loo_mcse(self) -> float:
        """The Monte Carlo error of `loo().elpd`: how much it would change under another seed."""
        return self._loo[1]

    def add_log_likelihood(self) -> xr.DataTree:
        """Put the pointwise log-likelihood into `idata` for ArviZ's functions, and return `idata`.

        It takes 8 bytes × draws × trials, in memory and in a saved fit. `loo` does not need it.
        """
        if "log_likelihood" not in self.idata:
            self.idata["log_likelihood"] = loo.log_likelihood(
                self.predictor.likelihood(self.trials)
            )
        return self.idata

    def add_log_prior(self) -> xr.DataTree:
        """Put the priors' log densities and the log-likelihood into `idata`, as ArviZ's
        `psense_summary` needs them, and return `idata`.

        They are those of `list_priors()`. A population that people are drawn from is learned, and
        so is no prior here. A LogNormal's density is that of the logarithm.
        """
        if not (densities := self.log_priors()):
            raise InputError("The draws tell no prior of this fit. bs.robustness() refits instead.")
        self.idata["log_prior"] = xr.Dataset(
            densities, {name: self.posterior[name] for name in DRAWS}
        )
        return self.add_log_likelihood()

    def log_priors(self, other: Specification | None = None) -> dict[str, xr.DataArray]:
        """At each draw: of its own priors, or of those of the same model with `other` ones."""
        found = (other or self.specification).log_priors(self._view)
        return {name: x for name, x in found.items() if not np.isnan(x.values).any()}

    def add_posterior_predictive(self, seed: int | None = 0) -> xr.DataTree:
        """Put the real answers and each draw's simulated ones into `idata`, and return `idata`.

        A choice is given as the rank of the first selection among the trial's options, where 1 is
        the one that the fit finds most similar. It takes 1 byte × draws × trials. A rating or a
        cell is given as its value, and takes 4.
        """
        model, *others = self.specification.answer_models
        if others:
            raise not_for_arviz(self.trials)
        for name, group in model.answer_groups(self.predictor, seed).items():
            self.idata[name] = group
        return self.idata

    def extend(self, draws: int = 800, **options: Any) -> Self:
        """A new fit, in which each chain goes on for this many more draws without a new warm-up."""
        return self.model.extend(self, draws, **options)

    def save(self, path: str | os.PathLike[str], *, keep: Collection[str] | bool = ()) -> None:
        """Write the fit to one netCDF file. The path holds the old file or the whole new one.

        The file holds only what the model used, so that it can be published. `keep` names further
        columns of the data to store, or "covariates" for those of people who are not in the fit.
        `keep=True` stores all of these.
        """
        further = self.trials.further_columns
        names = [keep] if isinstance(keep, str) else [] if isinstance(keep, bool) else list(keep)
        names = [*further, "covariates"] if keep is True else names
        if unknown := [name for name in names if name not in (*further, "covariates")]:
            raise InputError(
                f"keep names {quote_some(unknown)}, but the further columns of these data are: "
                f"{quote_some(further, 20) if further else 'none'}. Those that the model used are "
                "always stored."
            )
        model = self.model if "covariates" in names else self.model.only_for(self.trials)
        saved = storage.Saved(
            model.to_dict(),
            self.specification.settings.to_dict(),
            self.trials.keeping(names).to_dataset(),
            tree.for_saving(self.idata),
            self.info,
        )
        storage.write(path, saved)

    def warn(self) -> None:
        """Warn of whatever should stop the fit from being used as it is."""
        if not self.diagnose().converged:
            warn(str(self.diagnose()), ConvergenceWarning)
        if not self.finds_structure:
            warn(structure.NOTE)

    def notes(self) -> list[str]:
        """What limits the use of this fit although its chains may have converged."""
        own = [note for x in self.specification.answer_models for note in x.notes(self._sampled)]
        return [structure.NOTE] * (not self.finds_structure) + own

    @cached_property
    def finds_structure(self) -> bool:
        """Whether the fit predicts left-out answers clearly better than guessing does."""
        models = self.specification.answer_models
        statistics = self.idata["sample_stats"].to_dataset()
        total = statistics["total_log_likelihood"].values if len(models) == 1 else None
        return any(model.finds_structure(self._sampled, total) for model in models)

    def identified(self) -> xr.Dataset:
        """The parameters, apart from similarities, that the data identify."""
        return xr.Dataset(self.specification.identified(self._view))

    @property
    def _view(self) -> Draws:
        """The draws as the parts read them."""
        return self.predictor

    @cached_property
    def _loo(self) -> tuple[Any, float]:
        return loo.psis_loo(self._sampled.likelihood(self.trials))

    @cached_property
    def _verdict(self) -> Verdict:
        statistics = self.idata["sample_stats"].to_dataset()
        quantities = similarity_ratios(self._sampled) + Quantities.of(
            self.specification.tested(self._view)
        )
        advice, dispute = self.specification.advice, partial(disputed_stimuli, self._sampled)
        notes, check = self.notes(), self.sampler.check
        return diagnose(quantities, statistics, self.info, notes, advice, dispute, check)


def chosen_stimuli(fit: Fit, stimuli: Any) -> np.ndarray:
    """The positions of all stimuli, of one label, or of several without repeats."""
    if stimuli is None:
        return np.arange(len(fit.stimuli))
    several = isinstance(stimuli, Iterable) and not isinstance(stimuli, str)
    found = pd.unique(positions(stimuli if several else [stimuli], fit.stimuli, "stimulus"))
    if not len(found):
        raise InputError("The list of stimuli is empty. Name some, or leave it out for all.")
    return found


def pair_positions(pairs: Iterable[Any], stimuli: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """Where the first and the second label of each pair stand among the stimuli."""
    listed = list(pairs.to_numpy() if isinstance(pairs, pd.DataFrame) else pairs)
    for pair in listed:
        if isinstance(pair, str) or not isinstance(pair, Collection) or len(pair) != 2:
            raise InputError(f"{pair!r} is not a pair of labels, such as ('a', 'b').")
    flat = positions((label for pair in listed for label in pair), stimuli, "stimulus")
    return flat[::2], flat[1::2]
