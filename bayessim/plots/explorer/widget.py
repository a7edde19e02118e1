"""The map as HTML that needs no network: its data, its script and Plotly's are all inside."""

import base64
import gzip
import hashlib
import html
import json
import os
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from bayessim.attributes import TableOfAttributes
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.plots.explorer.content import content
from bayessim.plots.requirements import require
from bayessim.plots.stimuli import PerStimulus, StimulusTable

NOTEBOOK_HEIGHT = 760  # pixels


def explore(
    fit: EmbeddingFit,
    *,
    stimuli: TableOfAttributes | None = None,
    color: PerStimulus | None = None,
    labels: PerStimulus | bool | None = None,
    images: PerStimulus | os.PathLike[str] | None = None,
) -> "Explorer":
    """The report's map, for a notebook: search for, point at or tap a stimulus to see its nearest
    neighbours, and choose any two dimensions or a group. The options are those of `embedding`."""
    require(fit, EmbeddingFit, "explore")
    table = StimulusTable(stimuli, fit.stimuli)
    colours = [] if color is None else [table.values(color, "color")]
    return Explorer(content(fit, table, colours, labels, images))


@dataclass(frozen=True)
class Explorer:
    """Shows itself in a notebook, in a frame that keeps its scripts apart from the notebook's."""

    content: dict[str, Any]

    def __repr__(self) -> str:
        return (
            f"A map of {len(self.content['names']):,} stimuli, which shows in a notebook. "
            "Elsewhere, bs.write_report puts it in a file."
        )

    def _repr_html_(self) -> str:
        page = templates("bayessim.plots").get_template("explorer/notebook.html")
        inside = html.escape(page.render(explorer=self, policy=policy(*self.scripts)))
        inside = inside.encode("ascii", "xmlcharrefreplace").decode()  # for a host of any encoding
        return (
            f'<iframe title="Map of the stimuli" sandbox="allow-scripts" width="100%" '
            f'height="{NOTEBOOK_HEIGHT}" style="border: 0" srcdoc="{inside}"></iframe>'
        )

    @property
    def scripts(self) -> tuple[str, str]:
        """Ours, and the one that it unpacks."""
        own = files("bayessim.plots.explorer") / "map.js"
        return own.read_text(encoding="utf-8"), _library()

    @property
    def packed(self) -> dict[str, str]:
        """Base64 holds nothing that HTML could take for markup, whatever the labels are."""
        data = json.dumps(self.content, separators=(",", ":"), allow_nan=False)
        return {"data": _packed(data), "library": _packed_library()}


def templates(*packages: str) -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name, ".") for name in packages]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def policy(*scripts: str) -> str:
    """A Content-Security-Policy under which a page fetches nothing and runs only these scripts."""
    digests = (base64.b64encode(hashlib.sha256(x.encode()).digest()).decode() for x in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    return f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src {allowed}"


def _library() -> str:
    from plotly.offline import get_plotlyjs  # which is slow to import

    return get_plotlyjs()


@cache
def _packed_library() -> str:
    return _packed(_library())


def _packed(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
