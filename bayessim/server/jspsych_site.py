"""A folder for a lab's own hosting: the jsPsych plugin, and a page that runs a batch with it."""

import json
import shutil
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from bayessim.design import write_batch
from bayessim.errors import InputError
from bayessim.server.media import read_stimuli
from bayessim.trials import read_displays
from bayessim.wording import quote_some

# Each file of the site, and the files in pages/ that it is joined from.
PARTS = {
    "index.html": ["jspsych-example.html"],
    "plugin-bayessim.js": ["trial-screen.js", "jspsych-plugin.js"],
    "plugin-bayessim.css": ["trial-screen.css"],
}


def write_site(folder: Path, batch: Path, stimulus_folder: Path | None) -> int:
    """Return how many participants the batch is for. Without files, the labels are shown."""
    if (folder / "index.html").exists():
        raise InputError(f"{folder / 'index.html'} exists already. Name a new folder.")
    displays = read_displays(batch)
    if not displays.participants or (displays.participant < 0).any():
        raise InputError(
            f"{batch} does not say who gets each trial. Make it with `bayessim design "
            "--participants N`."
        )
    shown, needed = {}, {}
    if stimulus_folder:
        stimuli = read_stimuli(stimulus_folder)
        known = dict(zip(stimuli.labels, stimuli.files, strict=True))
        known |= {file.name: file for file in stimuli.files}
        if missing := [label for label in displays.stimuli if label not in known]:
            raise InputError(
                f"{stimulus_folder} has no file for {quote_some(missing)}. Name each file after "
                "its label."
            )
        needed = {label: known[label] for label in displays.stimuli}
        shown = {
            label: {"kind": stimuli.kind, "url": f"stimuli/{quote(file.name)}"}
            for label, file in needed.items()
        }
    (folder / "stimuli" if needed else folder).mkdir(parents=True, exist_ok=True)
    for file in needed.values():
        if not (copy := folder / "stimuli" / file.name).exists() or not copy.samefile(file):
            shutil.copyfile(file, copy)
    write_batch(displays.to_frame(), folder / "batch.json")
    (folder / "stimuli.json").write_text(json.dumps(shown, indent=1), encoding="utf-8")
    pages = files(__package__) / "pages"
    for name, parts in PARTS.items():
        (folder / name).write_bytes(b"\n".join((pages / part).read_bytes() for part in parts))
    return len(displays.participants)
