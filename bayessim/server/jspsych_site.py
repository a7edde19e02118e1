"""A folder for a lab's own hosting: the jsPsych plugin, and a page that runs a batch with it."""

import json
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from bayessim.design import write_batch
from bayessim.errors import InputError
from bayessim.server.media import cleaned, read_stimuli
from bayessim.server.study_texts import ScreenLabels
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
    shown = {}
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
        copies, names = folder / "stimuli", {}
        if copies.resolve() == stimulus_folder.resolve():
            raise InputError(f"{copies} is for copies without metadata. Move your files elsewhere.")
        for file, content, suffix in cleaned(needed.values()):
            copies.mkdir(parents=True, exist_ok=True)
            names[file] = file.stem + suffix
            (copies / names[file]).write_bytes(content)
        shown = {
            label: {"kind": stimuli.kind, "url": f"stimuli/{quote(names[file])}"}
            for label, file in needed.items()
        }
    folder.mkdir(parents=True, exist_ok=True)
    write_batch(displays.to_frame(), folder / "batch.json")
    (folder / "stimuli.json").write_text(json.dumps(shown, indent=1), encoding="utf-8")
    pages = files(__package__) / "pages"
    for name, parts in PARTS.items():
        text = "\n".join((pages / part).read_text(encoding="utf-8") for part in parts)
        text = text.replace("USUAL_LABELS", ScreenLabels().model_dump_json())
        (folder / name).write_text(text, encoding="utf-8")
    return len(displays.participants)
