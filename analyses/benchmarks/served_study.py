"""A study served on loopback by a process of its own, as its benchmarks and tests need it."""

import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image

from bayessim.server.answer_tables import people_table, trial_table
from bayessim.server.database import data_folder, reading
from bayessim.server.rehearsal import Acknowledged
from bayessim.server.serving import COPIES
from bayessim.server.study_file import FILE_NAME, read_study, stimuli_of, write_study

COMMAND = [sys.executable, "-m", "bayessim", "study"]


def new_study(folder: Path, stimuli: Path | list[str], **settings: Any) -> Path:
    write_study(folder, stimuli)
    return edit(folder, **settings)


def edit(folder: Path, **settings: Any) -> Path:
    """Change keys of study.toml that stand on one line."""
    lines = (folder / FILE_NAME).read_text(encoding="utf-8").splitlines()
    for key, value in settings.items():
        [place] = [i for i, line in enumerate(lines) if line.startswith(f"{key} = ")]
        lines[place] = f"{key} = {json.dumps(value, ensure_ascii=False)}"
    (folder / FILE_NAME).write_text("\n".join(lines), encoding="utf-8")
    return folder


def noise_images(folder: Path, count: int, pixels: int = 180) -> Path:
    """About 20 kB each, as a photograph for the web is."""
    folder.mkdir(parents=True)
    for number in range(count):
        values = np.random.default_rng(number).integers(256, size=(pixels, pixels, 3))
        Image.fromarray(values.astype(np.uint8)).save(folder / f"image-{number:03}.jpg")
    return folder


class Server:
    def __init__(self, folder: Path, open_files: int | None = None) -> None:
        self.folder, self.port = folder, 0
        self._shell = ["sh", "-c", f'ulimit -n {open_files}; exec "$@"', "-"] if open_files else []

    def start(self) -> Self:
        """On a free port at first, and on the same one after that."""
        with (self.folder / "server.log").open("a") as log:
            self.process = subprocess.Popen(
                [*self._shell, *COMMAND, "serve", self.folder, f"--port={self.port}"],
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        with self.process.stdout as printed:
            links = re.findall(r"http://\S+", "".join(printed.readline() for _ in range(3)))
        if not links:
            raise RuntimeError((self.folder / "server.log").read_text())
        self.url, _, self.researcher_url = links
        self.port = int(self.url.strip("/").rpartition(":")[2])
        return self

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()


def lost_and_extra(folder: Path, acknowledged: Iterable[Acknowledged]) -> tuple[int, int]:
    """A rehearsal's acknowledged choices that its export lacks, and the export's rows beyond them.

    Rows must agree in person, place, stimuli in screen order, choices and response time.
    """
    stimuli = stimuli_of(read_study(folder), folder).with_copies(folder / COPIES)
    labels = {stimuli.on_page(label).get("url", label): label for label in stimuli.labels}
    with reading(data_folder(folder, rehearsal=True)) as sql:
        table, people = trial_table(sql), people_table(sql)
    table["who"] = table["participant"].map(people.set_index("participant")["platform_id"])
    cells = table.filter(regex=r"^(query|ref\d|choice\d)$").columns
    exported = Counter(map(tuple, table[["who", "trial", "rt_ms", *cells]].to_numpy().tolist()))
    sent: Counter[tuple[Any, ...]] = Counter()
    for answer in acknowledged:
        if not answer.practice:
            shown = [labels[i] for i in answer.shown]
            chosen = [shown[1 + position] for position in answer.response]
            sent[answer.platform_id, answer.number, answer.rt_ms, *shown, *chosen] += 1
    return (sent - exported).total(), (exported - sent).total()
