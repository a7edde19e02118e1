"""How long reading takes, beside pandas.read_csv on the same file, and how soon a limit refuses.

python -m analyses.benchmarks.reading [--trials 1000000]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.trials import MAX_TRIALS, read_trials


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def refuse(path: Path) -> None:
    try:
        read_trials(path)
    except InputError as error:
        if "the limit is" in str(error):
            return
    raise RuntimeError(f"{path} was not refused for its size.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1_000_000)
    count, rng = parser.parse_args().trials, np.random.default_rng(0)
    shown = (
        rng.integers(2000, size=(count, 1)) + rng.integers(1, 200, (count, 9)).cumsum(1)
    ) % 2000
    labels = np.array([f"stimulus_{i:04}" for i in range(2000)], dtype=object)
    table = pd.DataFrame(labels[shown], columns=["query", *(f"ref{i}" for i in range(1, 9))])
    table = table.assign(n_select=2, ranked=True, participant=np.arange(count) // 100)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trials.csv"
        table.to_csv(path, index=False)
        ours, plain = (seconds(partial(read, path)) for read in (read_trials, pd.read_csv))
        print(f"{count:,} trials: {ours:.1f} CPU s, {ours / plain:.1f} times pandas.read_csv")
        path.write_text("query,ref1,ref2\n" + "robin,finch,heron\n" * (MAX_TRIALS + 1))
        print(f"{MAX_TRIALS + 1:,} rows: refused in {seconds(partial(refuse, path)):.1f} CPU s")


if __name__ == "__main__":
    main()
