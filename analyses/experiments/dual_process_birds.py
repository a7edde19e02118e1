"""The birds' species and family as features, beside the free embedding.

python -m analyses.experiments.dual_process_birds DATA_FOLDER [--embedding FIT.nc]
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bayessim as bs
from analyses.folders import OUTPUT


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of birds16.csv and birds16_stimuli.csv")
    parser.add_argument("--embedding", type=Path, help="a saved fit of the training rows to reuse")
    parser.add_argument("--draws", type=int, help="for each chain of a feature model")
    parser.add_argument("--cores", type=int)
    parser.add_argument("--output", type=Path, default=OUTPUT)
    options = parser.parse_args(arguments)
    options.output.mkdir(parents=True, exist_ok=True)

    trials = bs.read_trials(options.data / "birds16.csv")
    held_out = np.arange(len(trials)) % 10 == 9
    training, test = trials[~held_out], trials[held_out]
    fits = {
        kernel: bs.FeatureModel(options.data / "birds16_stimuli.csv", kernel).fit(
            training, seed=1, draws=options.draws, cores=options.cores
        )
        for kernel in ("dual_process", "city_block")
    }
    for name, fit in fits.items():
        fit.save(options.output / f"birds_{name}.nc")
        print(fit, fit.diagnose(), fit.parameters().round(3), fit.weights().round(3), sep="\n")
    pd.concat({name: fit.parameters() for name, fit in fits.items()}, names=["model"]).round(
        4
    ).to_csv(options.output / "dual_process_birds_parameters.csv")

    figure, (left, right) = plt.subplots(
        1, 2, figsize=(9, 2.8), width_ratios=(1, 1.1), layout="constrained"
    )
    fits["dual_process"].plot_alpha(ax=left)
    fits["dual_process"].plot_weights(ax=right)
    figure.savefig(options.output / "dual-process-birds.png", dpi=90)
    plt.close(figure)

    fits["embedding"] = (
        bs.load(options.embedding)
        if options.embedding
        else bs.Model(attention="group").fit(training, seed=1, cores=options.cores)
    )
    table = bs.compare(fits)
    table["held_out_loss"] = pd.Series({k: -v.log_predictive(test).mean() for k, v in fits.items()})
    table.round(4).to_csv(options.output / "dual_process_birds.csv")
    print(table.round(4).to_string())


if __name__ == "__main__":
    main()
