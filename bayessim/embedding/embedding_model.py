"""The embedding model, and the three kinds of result that it gives."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np

from bayessim.arguments import usable_seed, whole_number
from bayessim.backend.build import Program
from bayessim.backend.source import Engine
from bayessim.backend.stopping import stoppable
from bayessim.embedding.assembly import EmbeddingSpecification
from bayessim.embedding.categorising.methods import Categorising
from bayessim.embedding.kernel_check import check_kernel
from bayessim.embedding.options import EmbeddingOptions
from bayessim.embedding.parts.covariate_table import CovariateTable
from bayessim.embedding.parts.feature_tables import Features, FeatureTables
from bayessim.embedding.resolution import resolve
from bayessim.embedding.results.difference_scale import DifferenceScale
from bayessim.embedding.results.estimates import (
    EmbeddingEstimate,
    EmbeddingPosterior,
    PointEstimate,
    PriorDraws,
)
from bayessim.embedding.results.other_frames import OtherFrames
from bayessim.embedding.results.reliability import Reliability
from bayessim.embedding.results.structure import Structure
from bayessim.embedding.search import ceiling, pilots, starts
from bayessim.embedding.search.optimum import optimum
from bayessim.errors import InputError, warn
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.named_priors import Priors
from bayessim.fitting.rounds import Search, to_idata
from bayessim.fitting.sampled import SampledModel, usable_trials
from bayessim.fitting.settings import Setting, Settings
from bayessim.fitting.versions import package_versions
from bayessim.inference.settings import usable_cores
from bayessim.judgments.any_kind import read_design
from bayessim.judgments.mixed import Design, choices_in
from bayessim.similarity.kernel_storage import kernel_from_dict, kernel_to_dict
from bayessim.similarity.kernels import Kernel
from bayessim.similarity.priors import Prior

NO_SHIFTS = "a point estimate cannot weigh which stimuli moved"


class EmbeddingFit(
    Categorising, Reliability, Structure, DifferenceScale, OtherFrames, EmbeddingPosterior
):
    """The posterior of an embedding, as `Model.fit` returns it."""

    model: "Model"

    def with_stimuli(self, features: Features) -> Self:
        """The same posterior, which also places and predicts the stimuli of these further rows."""
        if not self.model.features:
            raise InputError(
                "Only features can place a stimulus that nobody judged, and this fit has none. "
                "Fit bs.Model(features=table)."
            )
        model = replace(self.model, features=self.model.features.with_rows(features))
        return type(self)(model, self.trials, self.idata, self.info, self.specification.settings)


class Model(EmbeddingOptions, SampledModel[EmbeddingFit, EmbeddingSpecification]):
    """Stimuli are points, and similarity falls with the distance between them.

    `Model.paper()` is Roads and Mozer's model. `settings(trials)` shows what the options that are
    left open come to for a study, and why.

    Args:
        kernel: "exponential", "student_t", "heavy_tailed", or a kernel object.
        dimensions: A number, or "auto" for spare dimensions that shrink unless the data use them.
        attention: Weights on the dimensions for each "group", for each "participant" within their
            group, or None. "auto" is "participant" where the data name two or more people,
            and "group" elsewhere.
        places: "group" lets a stimulus lie elsewhere for each group, as far as the data ask for it;
            "shared" gives it one place. "auto" is "group" for 2 to 12 groups with attention.
        lapse: A rate of random answers for each participant. By default on if any are named.
        sharpness: An exponent on similarity for each participant, so that some choose more
            decisively than others. It goes with lapses: `lapse=False` turns it off too.
        guessing: Allow that some people answered without regard to the stimuli, and learn who. By
            default on with five or more named participants. It goes with lapses.
        sensitivity: A factor on distances for each group. By default on, unless attention is None,
            there are ratings or matrices, or there are only boards.
        smoothing: Rounds the kernel's cusp by using sqrt(d**2 + smoothing**2), in the kernel's
            unit of length. By default 0.1; 0 for the Student-t kernel, which has no cusp.
        max_dimensions: How many dimensions "auto" may use. By default 8 to 32, by the data's size,
            and up to 64 where the data fill those; but 8 for boards under individual attention.
        covariates: A table with a `participant` column and numbers or categories, such as age.
            Each person's attention and sensitivity are regressed on them.
        bias: A bias for each stimulus, which is added to the log similarity of its pairs.
        features: A table of what is known about the stimuli, or several by name. They inform the
            prior on the coordinates, as far as the trials bear them out, and may list stimuli
            that no trial shows.
        priors: Other priors, by the names that `list_priors(trials)` gives, such as
            `{"attention_spread": bs.LogNormal(-1, 0.5)}`.
        categories: For category answers: "exemplar", which is the default, or "prototype"; or a
            dict with any of `model`, `attention`, `bias` and `scaling`, as in `fit.categorise`.
    """

    family = "embedding"
    fit_class = EmbeddingFit

    @classmethod
    def paper(cls, kernel: str | Kernel = "exponential", dimensions: int = 3) -> Self:
        """Roads and Mozer's likelihood: attention weights for each group, and nothing else."""
        plain: dict[str, Any] = dict.fromkeys(
            ("lapse", "sharpness", "sensitivity", "guessing"), False
        )
        return cls(kernel, dimensions, attention="group", places="shared", smoothing=0, **plain)

    @stoppable()
    def point_estimate(
        self,
        trials: Any,
        *,
        priors: bool = True,
        starts: int = 4,
        seed: int | None = None,
        engine: Engine = "tuned",
        cores: int | None = None,
    ) -> PointEstimate:
        """The best of several optimisations: quick, and without any uncertainty.

        With `priors=False` this maximises the likelihood alone, the paper's eq. 9.
        """
        seed, starts, cores = (
            usable_seed(seed),
            whole_number("starts", starts, 1),
            usable_cores(cores),
        )
        if not priors and self.dimensions == "auto":
            raise InputError(
                "Without priors nothing shrinks spare dimensions. Give a number of dimensions."
            )
        if not priors and self.features:
            raise InputError("Features act through the prior. Leave out priors=False.")
        if self.places == "group":
            raise InputError(f"places='group' needs fit(), since {NO_SHIFTS}.")
        trials = usable_trials(trials)
        if not priors and choices_in(trials) is not trials:
            raise InputError(
                "Only choices can be fitted without priors: with other judgments, the likelihood "
                "rises for ever as somebody's noise falls. Leave out priors=False."
            )
        settings = self.resolve(trials)
        if not priors and self.attention == "auto" and self.covariates is None:
            pooled = Setting("group", "without priors, nothing would hold people's weights in")
            plain = replace(self, attention="group", priors=None)
            settings = plain.resolve(trials) | {"attention": pooled}
        settings |= {"guessing": Setting(False, "a point estimate cannot weigh who guessed")}
        if settings.get("places") == "group":
            settings |= {"places": Setting("shared", NO_SHIFTS)}
        held = EmbeddingSpecification(self, trials, settings, held=True)
        if not priors and held.individuals.on:
            warn(
                "Without priors, each participant's weights follow the noise in their own trials, "
                "so the estimate overfits unless everybody has very many. Use priors=True."
            )
        program = self._program(held, engine)
        best = optimum(held, priors, starts, Search(program, np.random.default_rng(seed), cores))
        info = {
            "seed": seed,
            "engine": program.engine,
            "priors": bool(priors),
            "starts": starts,
            "versions": package_versions(program),
        }
        idata = to_idata(posterior=held.aligned(held.labelled(best)))
        return PointEstimate(self, trials, idata, info, settings)

    def prior(self, displays: Any, *, draws: int = 200, seed: int | None = None) -> PriorDraws:
        """Draws from the prior, for the stimuli, participants and groups of these displays.

        Any answers are ignored. `.simulate()` on the result is a prior predictive simulation.
        """
        seed, draws = usable_seed(seed), whole_number("draws", draws, 1)
        specification = self.specify(read_design(displays))
        drawn = specification.prior_draws(draws, np.random.default_rng(seed))
        idata = to_idata(posterior=specification.aligned(specification.labelled(drawn)))
        return PriorDraws(self, specification.trials, idata, {"seed": seed}, specification.settings)

    @property
    def places_unjudged(self) -> bool:
        return self.features is not None

    def resolve(self, trials: Design) -> Settings:
        return self.with_named_priors(trials, resolve(self, trials))

    def with_priors(self, priors: Mapping[str, Prior]) -> Self:
        return replace(self, priors=Priors(priors))

    def resized(self, settings: Settings, sizes: Mapping[Any, int]) -> Settings:
        reason = f"raised from {settings['dimensions']}, which the data filled"
        return settings.changed(reason, dimensions=int(sizes["dimension"]))

    def specify(self, trials: Design, settings: Settings | None = None) -> EmbeddingSpecification:
        return EmbeddingSpecification(self, trials, settings or self.resolve(trials))

    def only_for(self, trials: Design) -> Self:
        if self.covariates is None:
            return self
        return replace(self, covariates=self.covariates.only_of(trials.participants))

    def to_dict(self) -> dict[str, Any]:
        settings = {item.name: getattr(self, item.name) for item in fields(self)}
        settings["features"] = self.features.to_dict() if self.features else None
        settings["covariates"] = self.covariates and self.covariates.to_dict()
        settings["priors"] = self.priors and self.priors.to_dict()
        settings["categories"] = self.categories and vars(self.categories)
        return settings | {"family": self.family, "kernel": kernel_to_dict(self.kernel)}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Model":
        settings = {item.name: saved[item.name] for item in fields(cls)}
        settings["kernel"] = kernel_from_dict(saved["kernel"])
        settings["priors"] = Priors.from_dict(saved["priors"])
        if settings["features"]:
            settings["features"] = FeatureTables.from_dict(saved["features"])
        if settings["covariates"]:
            settings["covariates"] = CovariateTable.from_dict(settings["covariates"])
        return cls(**settings)

    def _program(self, specification: EmbeddingSpecification, engine: Engine) -> Program:
        program = super()._program(specification, engine)
        if not self.kernel.stan_number:
            check_kernel(specification, program)
        return program

    def _needed_sizes(
        self, specification: EmbeddingSpecification, start: Estimate | None, search: Search
    ) -> dict[str, int]:
        return {"dimension": ceiling.needed_axes(specification, start, search)}

    def _search_gradients(self, specification: EmbeddingSpecification, chains: int) -> float:
        return starts.search_gradients(specification, chains)

    def _inits(
        self,
        specification: EmbeddingSpecification,
        chains: int,
        start: Estimate | None,
        search: Search,
    ) -> list[dict[str, Any]]:
        if start is None:
            points = starts.searched_points(specification, chains, starts.SEARCHES, search)
            points = pilots.with_axes_divided(specification, points, search)
        else:
            assert isinstance(start, EmbeddingEstimate)
            earlier = start.predictor.take(start.late_draws(chains))
            points = starts.points_from(earlier, specification, search.rng)
        return [starts.sampling_init(specification, point) for point in points]
