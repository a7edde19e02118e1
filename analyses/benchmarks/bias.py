"""The fast sampler's default fits beside long runs of NUTS."""

from argparse import Namespace

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr

import bayessim as bs
from analyses.benchmarks.real_data import log_ratios
from analyses.benchmarks.studies import fixed_split

DRAWS = ("chain", "draw")
NUTS_DRAWS = 800
LONGER_STEPS = 1.3  # brings the energy error to about the verdict's limit


def two_groups() -> bs.Trials:
    rng = np.random.default_rng(1)
    attention = {"expert": [0.6, 0.6, 1.8], "novice": [1.3, 1.1, 0.6]}
    kernel = bs.Exponential(tau=1, beta=10, gamma=0.001)
    coordinates = pd.DataFrame(rng.normal(0, 0.2, (40, 3)))
    subject = bs.VirtualSubject(coordinates, kernel, attention, lapse=0.03)
    person = np.arange(2000) % 20
    shown = bs.random_displays(subject.stimuli, len(person), seed=rng)
    shown = shown.assign(participant=person, group=np.array(list(attention))[person % 2])
    return subject.respond(shown, seed=rng)


def compared(fast: bs.Fit, exact: bs.Fit) -> dict:
    """Gaps are in standard deviations of the exact posterior. `noise` is what Monte Carlo error
    alone would give."""
    ours, theirs = (
        xr.concat([log_ratios(fit, group) for group in fit.groups or [None]], "pair")
        for fit in (fast, exact)
    )
    gaps = (ours.mean(DRAWS) - theirs.mean(DRAWS)) / theirs.std(DRAWS)
    noise = sum(1 / az.ess(x.to_dataset())["similarity"].values for x in (ours, theirs))
    kernel = {}
    for name in ("tau", "gamma"):
        a, b = (np.log(fit.posterior[name]) for fit in (fast, exact))
        kernel[name] = round(float((a.mean() - b.mean()) / b.std()), 3)
    statistics = fast.idata["sample_stats"]
    return {
        "rms_gap": round(float(np.sqrt((gaps**2).mean())), 3),
        "noise": round(float(np.sqrt(np.mean(noise))), 3),
        "median_sd_ratio": round(float((ours.std(DRAWS) / theirs.std(DRAWS)).median()), 3),
        **kernel,
        "energy_error": float(f"{statistics['energy_error'].mean('draw').max():.2g}"),
        "blow_ups": int(statistics["blow_ups"].sum()),
        "problems": [problem.kind for problem in fast.diagnose().problems],
    }


def with_longer_steps(fit: bs.Fit) -> bs.Fit:
    """The draws that follow the fit's, once its steps are lengthened."""
    fit.idata["sampler"]["step_size"].values[:] *= LONGER_STEPS
    earlier = fit.posterior.sizes["draw"]
    longer = fit.extend(400, check=False)
    later = longer.idata.isel(draw=slice(earlier, None))
    return type(fit)(fit.model, fit.trials, later, fit.info)


def run(options: Namespace) -> dict:
    studies = {
        name: fixed_split(bs.read_trials(options.data / f"{name}.csv"))[0]
        for name in ("birds16", "faces", "animal_words")
    }
    results = {}
    for name, trials in (studies | {"two groups": two_groups()}).items():
        kept = options.fits / f"{name}_group.nc"  # by the part birds-shared
        model = bs.Model(attention="group")
        fast = bs.load(kept) if kept.exists() else model.fit(trials, seed=1, sampler="langevin")
        exact = model.fit(trials, seed=2, sampler="nuts", draws=NUTS_DRAWS)
        results[name] = {
            "nuts": " ".join(str(exact.diagnose()).split()),
            "nuts_steps": int(exact.idata["sample_stats"]["n_steps"].sum()),
            "default": compared(fast, exact),
            "longer steps": compared(with_longer_steps(fast), exact),
        }
    return results


def individuals(options: Namespace) -> dict:
    """The default model, on a tenth of the faces so that NUTS ends in minutes."""
    trials = bs.read_trials(options.data / "faces.csv")[::10]
    fast = bs.Model().fit(trials, seed=1, sampler="langevin")
    exact = bs.Model(max_dimensions=fast.posterior.sizes["dimension"]).fit(
        trials, seed=2, sampler="nuts", draws=NUTS_DRAWS // 2
    )
    return {"nuts": " ".join(str(exact.diagnose()).split()), "default": compared(fast, exact)}
