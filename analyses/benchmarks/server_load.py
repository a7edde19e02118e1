"""The study server under 200 people at once, and killed ten times during a rehearsal.

    python -m analyses.benchmarks.server_load [--parts load kills]

Both parts run on loopback, and end by themselves within about two minutes each.
"""

import argparse
import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil

from analyses.benchmarks.served_study import Server, lost_and_extra, new_study, noise_images
from analyses.folders import RESULTS
from bayessim.server.database import data_folder, reading, value
from bayessim.server.rehearsal import Rehearsal


def milliseconds(rehearsal: Rehearsal) -> dict[str, float]:
    latency = 1000 * np.array([answer.latency for answer in rehearsal.answers])
    ends = np.percentile(latency, [50, 99, 100]).round(1).tolist()
    return {"answers": len(latency)} | dict(zip(["median", "p99", "most"], ends, strict=True))


def count(folder: Path, table: str) -> int:
    with reading(data_folder(folder, rehearsal=True)) as sql:
        return value(sql, f"SELECT count(*) FROM {table}")


def load(folder: Path, people: int = 200, trials: int = 30) -> dict:
    """The idle server has one person, whose answers are too few for a refit."""
    images = noise_images(folder / "images", 40)
    idle_study = new_study(folder / "idle", images, trials=70, practice=100, catch=30)
    with Server(idle_study) as server:
        idle = Rehearsal(server.url, seconds=0.03, seed=1)
        idle.run(1)
    study = new_study(folder / "busy", images, trials=trials, participants=people, correlation=1)
    with Server(study) as server:
        busy, began = Rehearsal(server.url, seconds=3, seed=1), time.monotonic()
        stages = busy.run(people)
        seconds, own = time.monotonic() - began, psutil.Process(server.process.pid)
        worker = sum(sum(child.cpu_times()[:4]) for child in own.children())
        found = {"seconds": round(seconds), "worker_cpu_seconds": round(worker)}
        found["server_cpu_seconds"] = round(sum(own.cpu_times()[:2]))
    lost, extra = lost_and_extra(study, busy.answers)
    return found | {
        "idle_ms": milliseconds(idle),
        "busy_ms": milliseconds(busy),
        "finished": stages.count("finished"),
        "refits": count(study, "refits"),
        "failed_refits": count(study, "failures"),
        "lost": lost,
        "extra": extra,
    }


def kills(folder: Path, times: int = 10, people: int = 20, trials: int = 100) -> dict:
    """People answer without a pause, so every kill falls among requests that are under way."""
    words = [f"word {number}" for number in range(40)]
    study = new_study(folder / "killed", words, trials=trials, correlation=1)
    with Server(study) as server, ThreadPoolExecutor(1) as pool:
        rehearsal, at = Rehearsal(server.url, seconds=0, seed=1), []
        running = pool.submit(rehearsal.run, people)
        for kill in range(1, times + 1):
            while len(rehearsal.answers) < kill * people * trials / (times + 1):
                if running.done():
                    running.result()
                time.sleep(0.005)
            server.kill()
            at.append(len(rehearsal.answers))
            server.start()
        stages = running.result()
    lost, extra = lost_and_extra(study, rehearsal.answers)
    return {
        "acknowledged_at_each_kill": at,
        "acknowledged": len(rehearsal.answers),
        "stored": count(study, "answers"),
        "finished": stages.count("finished"),
        "lost": lost,
        "extra": extra,
    }


def main() -> None:
    parts = {"load": load, "kills": kills}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as folder:
            text = json.dumps(parts[name](Path(folder)), indent=1)
        (RESULTS / f"server_{name}.json").write_text(text + "\n")
        print(text)


if __name__ == "__main__":
    main()
