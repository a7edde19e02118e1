"""From a feature model's options and its trials to concrete settings."""

import numpy as np

from bayessim.dual_process.model.feature_options import ALPHA_PRIOR, GAMMA_PRIOR, FeatureOptions
from bayessim.dual_process.model.feature_weights import FeatureWeights
from bayessim.fitting.lapses import lapse_settings, unnamed_settings
from bayessim.fitting.settings import GIVEN, Setting, Settings, given
from bayessim.similarity.priors import LogNormal, Prior
from bayessim.trials import Displays

USUAL_SPREAD, LEAST_SPREAD = 0.1, 0.001  # of the distances; the first is that of a few features


def resolve(options: FeatureOptions, trials: Displays) -> Settings:
    weights = FeatureWeights(options, trials, options.arguments)
    alpha = given(options.alpha, ALPHA_PRIOR)
    if not (weights.n_common and weights.n_distinctive):
        only = "common" if weights.n_common else "distinctive"
        value, why = float(weights.n_common > 0), f"only {only} terms tell the pairs apart"
        note = f"We fixed alpha at {value:g}, since {why}."
        alpha = Setting(value, why, note * (options.alpha != value))
    beta = Setting(0.0, "there are no distinctive terms")
    if weights.n_distinctive and options.beta is not None:
        beta = Setting(options.beta, GIVEN)
    elif weights.n_distinctive:
        beta = Setting(beta_prior(weights.distance_spread()), "by how much the distances vary")
    by_group = given(options.alpha_by_group, True)
    if options.alpha_by_group and not (trials.groups and isinstance(alpha.value, Prior)):
        by_group = Setting(False, "alpha is fixed" if trials.groups else "there are no groups")
    thresholds = {
        name: Setting(
            float(getattr(weights.scaled, name)),
            f"1 - the scaled features' {rule}" if getattr(options, name) is None else GIVEN,
        )
        for name, rule in (("eps1", "mean"), ("eps2", "standard deviation"))
    }
    return Settings(
        {
            "kernel": given(options.kernel, "dual_process"),
            "alpha": alpha,
            "alpha_by_group": by_group,
            "beta": beta,
            "gamma": given(options.gamma, GAMMA_PRIOR),
            **thresholds,
            **lapse_settings(trials, options.lapse, options.sharpness),
            **unnamed_settings(trials),
        }
    )


def beta_prior(distance_spread: float) -> LogNormal:
    """Choices turn on beta times the differences between distances. A mean over many features
    varies little, so the slope must be steeper, though less so if only a few of them matter."""
    shift = max(0.0, float(np.log(USUAL_SPREAD / max(distance_spread, LEAST_SPREAD))))
    return LogNormal(round(1 + shift, 2), round(float(np.hypot(0.75, shift / 3)), 2))
