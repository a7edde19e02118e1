"""`bayessim demo`: fit a simulated study, and see how much of its truth comes back."""

import argparse
import io
import shlex
from typing import Any

import numpy as np
import pandas as pd

from bayessim import plots, style
from bayessim.backend.disk import write_output
from bayessim.cli import options
from bayessim.cli.console import own_verdicts, tell
from bayessim.cli.destinations import output_folder
from bayessim.embedding.embedding_model import EmbeddingFit, Model
from bayessim.similarity.kernels import Exponential
from bayessim.similarity.simulate import random_displays, similarity_correlation
from bayessim.similarity.subject import VirtualSubject
from bayessim.trials import Trials, write_table

# An invented map of sixteen animals: the truth that the demo tries to recover.
ANIMALS = {
    "birds": {"robin": (-30, 20), "sparrow": (-38, 13), "owl": (-17, 25), "duck": (-16, 10)},
    "fish": {"trout": (-17, -17), "salmon": (-8, -21), "eel": (-28, -22), "shark": (3, -14)},
    "mammals": {"dog": (22, 20), "cat": (11, 24), "horse": (34, 14), "otter": (9, 6)},
    "reptiles": {"lizard": (30, -10), "snake": (38, -19), "turtle": (17, -8), "gecko": (41, -4)},
}
KERNEL = Exponential(tau=1, beta=10, gamma=0.001)
PARTICIPANTS, TRIALS_EACH, NEW_TRIALS = 12, 100, 2000
LAPSE = 0.05
SEED = 1
# Thinning would only buy a precision that nobody needs of a demo.
SAMPLER: dict[str, Any] = {"seed": SEED, "thin": 1}


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = options.add_command(commands, "demo", "fit a simulated study and draw its embedding")
    parser.add_argument(
        "-o", "--output", metavar="FOLDER", default="bayessim-demo", help="default: %(default)s"
    )
    options.add_sampler_options(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    folder = output_folder(args.output)
    subject, stimuli, trials = simulated_study()
    print(f"A simulated study of {trials}\n", flush=True)
    with own_verdicts():
        fit = Model().fit(trials, **SAMPLER | options.sampler_settings(args))
    print(f"{fit.diagnose()}\n\n{recovery(fit, subject)}\n")

    picture, saved, table = (
        folder / f"demo-{x}" for x in ("embedding.png", "fit.nc", "stimuli.csv")
    )
    fit.save(saved)
    write_table(trials.to_frame(), folder / "demo-judgments.csv")
    write_table(stimuli, table)
    ax = style.detached_axes(7, 5)
    plots.embedding(fit, ax, stimuli=stimuli, color="family")
    image = io.BytesIO()
    style.figure_of(ax).savefig(image, format="png", dpi=130)
    write_output(picture, image.getbuffer())
    print(f"Picture of the embedding: {picture}\nThe trials and the fit are beside it.")
    command = ["bayessim", "report", str(saved), "--stimuli", str(table), "--color", "family"]
    tell(f"For all figures and tables: {shlex.join(command)}")


def simulated_study() -> tuple[VirtualSubject, pd.DataFrame, Trials]:
    """The true subject, a table of its stimuli, and its answers."""
    stimuli = pd.DataFrame(
        [(name, family) for family, members in ANIMALS.items() for name in members],
        columns=["stimulus", "family"],
    )
    places = [place for members in ANIMALS.values() for place in members.values()]
    coordinates = pd.DataFrame(places, index=stimuli["stimulus"]) / 100
    subject = VirtualSubject(coordinates, KERNEL, lapse=LAPSE)
    rng = np.random.default_rng(SEED)
    displays = random_displays(subject.stimuli, PARTICIPANTS * TRIALS_EACH, seed=rng)
    displays["participant"] = [f"p{row // TRIALS_EACH + 1:02}" for row in range(len(displays))]
    return subject, stimuli, subject.respond(displays, seed=rng)


def recovery(fit: EmbeddingFit, subject: VirtualSubject) -> str:
    rng = np.random.default_rng(SEED + 1)
    new = subject.respond(random_displays(subject.stimuli, NEW_TRIALS, seed=rng), seed=rng)
    score, tau = fit.score(new).loc["all"], fit.parameters().loc["tau"]
    found = fit.dimensions()
    r = similarity_correlation(fit.similarity(), subject.similarity())
    return (
        "Recovery of the truth\n"
        f"  similarities:       r = {r:.3f} with the true ones\n"
        f"  dimensions:         {found.in_words} (true: {subject.coordinates.shape[1]})\n"
        f"  kernel shape, tau:  {tau['mean']:.2f}, 90% interval {tau['low']:.2f} to "
        f"{tau['high']:.2f} (true: {KERNEL.tau:g})\n"
        f"  loss on new trials: {score['loss']:.3f} (true model: "
        f"{-subject.log_likelihood(new).mean():.3f}, chance: {score['chance_loss']:.3f})"
    )
