"""From the fit of a space to category learning."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.arguments import check_switches, is_number, usable_seed, whole_number
from bayessim.embedding.categorising import teaching
from bayessim.embedding.categorising.category_model import DRAWS, KEPT, CategoryFit, CategoryModel
from bayessim.embedding.categorising.given_space import CategoryPredictor, CategorySpecification
from bayessim.embedding.results.caveats import verdict_notes
from bayessim.embedding.results.estimates import EmbeddingPosterior
from bayessim.errors import InputError
from bayessim.fitting.exclusion import Without, reasons_of, without_people
from bayessim.fitting.named_priors import Priors
from bayessim.fitting.settings import GIVEN, Setting, Settings
from bayessim.judgments import Categorisations
from bayessim.judgments.categories.exemplars import Exemplars, read_exemplars
from bayessim.judgments.mixed import parts_of
from bayessim.judgments.reading.intake import read_as
from bayessim.likelihoods.category_options import CategoryOptions
from bayessim.noted import noted
from bayessim.similarity.lookup import positions, table_positions
from bayessim.similarity.priors import Prior
from bayessim.wording import counted

FORECAST_DRAWS = 400
UNTRAINED = (
    "No category answers were seen, so what you did not fix of sensitivity, response scaling and "
    "lapses comes from their priors. Trust the order of these figures more than their level."
)


class Categorising(EmbeddingPosterior):
    """With `group`, each method takes the space as that group of the fit sees it."""

    def categorise(
        self,
        answers: Any,
        model: str = "exemplar",
        *,
        attention: bool | None = None,
        bias: bool = True,
        scaling: bool | None = None,
        lapse: bool | None = None,
        guessing: bool | None = None,
        priors: Mapping[str, Prior] | None = None,
        without: Without | None = None,
        group: str | None = None,
        draws: int | None = None,
        target_accept: float = 0.9,
        seed: int | None = None,
        cores: int | None = None,
        progress: bool | None = None,
        check: bool = True,
    ) -> CategoryFit:
        """Fit a model of category answers over the draws of this space, which stays as it is.

        Args:
            answers: From `read_categorisations`.
            model: "exemplar", or "prototype", in which a category is its exemplars' mean.
            attention: Weights on the dimensions for this task, and for each person. By default on
                those whose direction the fit has fixed; with True, on all that matter.
            bias: A bias towards each response.
            scaling: An exponent on the categories' summed similarities. By default on, unless
                each category is one point, when it is the same as sensitivity.
            lapse: A rate of random answers. By default on.
            guessing, priors: As for `Model`. The result's `list_priors()` gives the names.
            draws: For each chain, with four under each draw of the space. By default 400, and if
                the verdict then asks for it, the chains run again for longer.
            without, target_accept, seed, cores, progress, check: As for `Model.fit`.
        """
        check_switches(lapse=lapse, guessing=guessing)
        if guessing and lapse is False:
            raise InputError("guessing=True needs lapses. Leave out lapse=False.")
        answers = read_as(Categorisations.KIND, answers)
        if not len(answers):
            raise InputError("There are no answers to fit. Check the subset that you took.")
        reasons = reasons_of(without)
        kept: Any = without_people(answers, reasons)
        seen = {x.fingerprint for x in parts_of(self.trials, answers.KIND)}
        if seen & {answers.fingerprint, kept.fingerprint}:
            raise InputError("This fit has seen these answers, so they would count twice.")
        table_positions(kept, self.stimuli, "stimulus")
        learner = replace(
            self._category_model(CategoryOptions(model, attention, bias, scaling), group),
            lapse=lapse,
            guessing=guessing,
            priors=Priors.checked(priors) or None,
        )
        info: dict[str, Any] = {
            "seed": usable_seed(seed),
            "thin": 1,
            "target_accept": target_accept,
        }
        info |= {"without": reasons, "space_converged": self.diagnose().converged}
        info["draws"] = None if draws is None else whole_number("draws", draws, 2 * KEPT)
        visited = self._spaces(-(-(draws or DRAWS) // KEPT), group)
        return learner.over(visited, learner.specify(kept), info, cores, progress, check)

    def forecast_categories(
        self,
        exemplars: Exemplars,
        labels: Exemplars | None = None,
        *,
        sensitivity: float | None = None,
        scaling: float | None = None,
        group: str | None = None,
        probability: float = 0.9,
    ) -> pd.DataFrame:
        """Before any category answers: how hard each stimulus will be, once these are learned.

        `labels` gives the right category of each stimulus to forecast. Without it, every stimulus
        of the fit is taken to belong to its likeliest one. Numbers for `sensitivity` and `scaling`,
        as from an earlier `categorise`, take the place of their priors.

        Columns:
            mean, sd, low, high: The chance of a wrong answer. The hardest stimulus comes first.
            confused_with, confusion: The likeliest wrong answer, and its chance.
        """
        taught = self._one_group(exemplars, True)
        right = None if labels is None else self._one_group(labels, False)
        asked = self.stimuli if right is None else right.index
        space = self._before_answers(taught, asked, sensitivity, scaling, group)
        table = teaching.forecast(space, right, probability)
        return noted(table, [UNTRAINED, *verdict_notes(self)])

    def choose_exemplars(
        self,
        labels: Exemplars,
        each: int,
        *,
        sensitivity: float | None = None,
        scaling: float | None = None,
        group: str | None = None,
    ) -> pd.DataFrame:
        """The training set, with `each` stimuli of a category, that should teach `labels` best.

        It has the highest expected accuracy over all those stimuli that a search could find.
        `.attrs` holds that `accuracy`, and the `random_accuracy` of an average set. The other
        options are those of `forecast_categories`.
        """
        right = self._one_group(labels, False)
        fewest = right.value_counts().min()
        each = whole_number("each, which no category's size may be below,", each, 1, fewest)
        space = self._before_answers(right, right.index, sensitivity, scaling, group)
        chosen, accuracy, usual = teaching.best_exemplars(space, right, each)
        note = f"The expected accuracy is {accuracy:.1%}, against {usual:.1%} for random exemplars."
        table = noted(right.iloc[chosen].reset_index(), [note, UNTRAINED, *verdict_notes(self)])
        table.attrs |= {"accuracy": accuracy, "random_accuracy": usual}
        return table

    def _one_group(self, source: Exemplars, only_training: bool) -> pd.Series:
        table = read_exemplars(source, only_training)
        if table["group"].nunique() > 1:
            raise InputError("The table of categories has several groups. Give one at a time.")
        positions(table["stimulus"], self.stimuli, "stimulus")
        return table.set_index("stimulus")["category"]

    def _before_answers(
        self,
        taught: pd.Series,
        asked: Any,
        sensitivity: float | None,
        scaling: float | None,
        group: str | None,
    ) -> CategoryPredictor:
        """Draws of the space, each with parameters from the category model's prior."""
        table = pd.DataFrame({"stimulus": list(asked), "response": taught.iat[0], "count": 1})
        answers = read_as(Categorisations.KIND, table, exemplars=taught)
        options = CategoryOptions(attention=False, bias=False)
        settings = self._category_model(options, group).resolve(answers)
        # With one exemplar a category, the prior of sensitivity alone would be too low.
        scaled = settings.changed(GIVEN, categorisations_response_scaling=True)
        model, spaces = CategorySpecification(answers, scaled), self._spaces(FORECAST_DRAWS, group)
        drawn = model.prior_draws(spaces.sizes["draw"], np.random.default_rng(0))
        posterior = model.placed(drawn, spaces)
        for name, value in {"sensitivity": sensitivity, "scaling": scaling}.items():
            if value is not None:
                if not is_number(value) or value <= 0:
                    raise InputError(f"{name} is {value!r}. Give a number above 0.")
                posterior[f"{answers.KIND}_{name}"][:] = value
        return CategoryPredictor(posterior.assign_coords(chain=[0], draw=posterior["draw"]), model)

    def _spaces(self, count: int, group: str | None) -> xr.Dataset:
        """At most so many draws of `z`, and of a learned `rho`, evenly spaced."""
        z = self.embedding(group)[..., : max(self.dimensions_that_matter)]
        total = z.shape[0] * z.shape[1]
        picked = np.unique(np.linspace(0, total - 1, count).round().astype(int))
        found = {"z": (z.dims[1:], z.values.reshape(total, *z.shape[2:])[picked])}
        if "rho" in self.posterior:
            found["rho"] = ("draw",), self.predictor.flat("rho")[picked]
        return xr.Dataset(found, {name: z[name].values for name in ("stimulus", "dimension")})

    def _category_model(self, options: CategoryOptions, group: str | None) -> CategoryModel:
        matter, free = self.dimensions_that_matter, [k for axes in self.free_axes for k in axes]
        weighted = matter if options.attention else [k for k in matter if k not in free]
        axes = Setting(
            ", ".join(map(str, weighted)),
            GIVEN if options.attention else "the space's fit fixes the direction of these",
        )
        if len(matter) < 2:
            axes = Setting("none", "only one dimension matters")
        elif not weighted:
            axes = Setting("none", "the space's fit fixes the direction of no axis")
        of_space, count = "as in the space's fit", max(matter)
        spare = f"We used the space's {counted(count, 'established dimension')}, and no spare ones."
        dimensions = Setting(count, "the spare ones would add more noise than structure", spare)
        whole = count == self.posterior.sizes["dimension"]
        entries = {
            "leading": Setting("the space's judgments", "the category answers do not change it"),
            "view": Setting(group or "everybody's", GIVEN if group else "no group was named"),
            "dimensions": Setting(count, of_space) if whole else dimensions,
            "rho": Setting(self.specification.settings["rho"], of_space),
            "axes": axes,
        }
        return CategoryModel(options, Settings(entries))
