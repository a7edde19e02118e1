"""The planner's power against simulated studies of two groups.

    python -m analyses.benchmarks.design_power

Each study draws stimuli and people of its own. The groups differ on the first dimension alone, and
`attention_contrast` tests the fitted dimension that is most like it. Finished studies are kept.
"""

import argparse
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.special import expit
from scipy.stats import linregress, norm

import bayessim as bs
from analyses.folders import OUTPUT, RESULTS
from bayessim.design.assumptions import assumed_subjects
from bayessim.design.power import LAPSE_SPREAD, SHARPNESS_SPREAD

SAMPLER = {"sampler": "langevin", "chains": 1, "warmup": 100, "draws": 200, "check": False}
MINUTES = 10
FIRST_SEED = 1000  # the planner was worked out on seeds below this
LAPSE_LOCATION = -3.7  # the log odds at which people's mean rate is the plan's 0.05


@dataclass(frozen=True)
class Setting:
    n_stimuli: int
    dimensions: int
    participants: int  # in each group
    difference: float
    spread: float
    kind: dict[str, Any] = field(default_factory=dict)
    seconds: float = 9


SETTINGS = {
    "8-choose-2": Setting(24, 3, 15, 0.6, 0.4),
    "triplets": Setting(16, 2, 12, 0.7, 0.3, {"n_references": 2, "n_select": 1}, 6),
}


def one_study(setting: Setting, seed: int) -> dict[str, float]:
    rng, dimensions = np.random.default_rng(seed), setting.dimensions
    [typical, *_], _ = assumed_subjects(setting.n_stimuli, dimensions, None, None, rng)
    people = [f"p{i:02}" for i in range(2 * setting.participants)]
    side = np.resize([0.5, -0.5], (len(people), 1))
    group = np.exp(side * setting.difference * np.eye(dimensions)[0])
    own = group * rng.lognormal(0, setting.spread, group.shape)
    own *= rng.lognormal(0, setting.spread, side.shape)
    # Under this kernel, an exponent on similarity is its square as a factor on the weights.
    own *= rng.lognormal(0, SHARPNESS_SPREAD, side.shape) ** 2
    odds = rng.normal(LAPSE_LOCATION, LAPSE_SPREAD, len(people))
    lapses = dict(zip(people, expit(odds), strict=True))
    weights = dict(zip(people, own, strict=True))
    subject = bs.VirtualSubject(typical.coordinates, typical.kernel, weights, lapse=lapses)
    count = int(60 * MINUTES / setting.seconds) * len(people)
    shown = bs.random_displays(subject.stimuli, count, seed=rng, **setting.kind)
    shown = shown.assign(participant=np.resize(people, count), group=np.resize(["a", "b"], count))
    model = bs.Model(dimensions=dimensions, attention="participant")
    fit = model.fit(subject.respond(shown, seed=rng), seed=seed, cores=1, **SAMPLER)

    fitted = fit.posterior["z"].mean(["chain", "draw"]).to_pandas().loc[list(subject.stimuli)]
    likeness = np.corrcoef(subject.coordinates.T, fitted.T)[:dimensions, dimensions:]
    first, second = linear_sum_assignment(np.abs(likeness), maximize=True)[1][:2] + 1
    single = bs.attention_contrast(fit, "a", "b")
    low, high = sorted([first, second])
    pair = bs.attention_contrast(fit, "a", "b", between_dimensions=True)
    between = pair.loc[f"dimensions {low} - {high}"]
    differing, alike = single.loc[f"dimension {first}"], single.loc[f"dimension {second}"]
    nearer_end = between["low"] if first < second else -between["high"]
    luck = 4 * (side * np.log(own / group)).mean(axis=0)
    return {
        "found": differing["low"] > 0,
        "found_between": nearer_end > 0,
        "false_alarm": alike["low"] > 0 or alike["high"] < 0,
        # How far the interval clears 0, and how much more the people differ than their groups.
        "clearance": differing["low"] / differing["sd"],
        "clearance_between": nearer_end / between["sd"],
        "luck": luck[0],
        "luck_between": luck[0] - luck[1],
    }


def steadied_power(clearance: pd.Series, luck: pd.Series) -> float:
    """The share of clearances above 0, by a normal curve through them.

    `luck` has a known mean of 0, so its effect on their mean is taken off. That leaves about half
    the error of the plain share.
    """
    return norm.cdf(linregress(luck, clearance).intercept / clearance.std())


def planned(setting: Setting) -> dict[str, float]:
    plan = bs.plan_study(
        setting.n_stimuli,
        dimensions=setting.dimensions,
        strategy="random",
        seconds=setting.seconds,
        minutes=MINUTES,
        seed=1,
        **setting.kind,
    )
    asked = setting.difference, setting.participants
    return {
        name: plan.power(*asked, spread=setting.spread, dimension=dimension)["power"].item()
        for name, dimension in (("power", 1), ("power_between", (1, 2)))
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=40)
    parser.add_argument("--output", type=Path, default=OUTPUT / "design_power")
    parser.add_argument("--publish", action="store_true", help="put the table in results/")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", bs.ConvergenceWarning)  # the fits are short
    rows = {}
    for name, setting in SETTINGS.items():
        path = options.output / f"{name}.csv"
        done = pd.read_csv(path).to_dict("records") if path.exists() else []
        for study in range(len(done), options.studies):
            done.append(one_study(setting, FIRST_SEED + study))
            pd.DataFrame(done).to_csv(path, index=False)
        found = pd.DataFrame(done)
        shares = found[["found", "found_between", "false_alarm"]].mean()
        rows[name] = {"studies": len(done), **planned(setting), **shares} | {
            f"steadied{x}": steadied_power(found[f"clearance{x}"], found[f"luck{x}"])
            for x in ("", "_between")
        }
    table = pd.DataFrame(rows).T.rename_axis("setting").round(3)
    print(table.to_string())
    if options.publish:
        table.to_csv(RESULTS / "design_power.csv")


if __name__ == "__main__":
    main()
