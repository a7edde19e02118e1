"""One Stan program, put together from the files of its parts.

A file in stan/parts/ has any of Stan's blocks. Its `model` block holds priors alone, and a last
block, `likelihood`, adds to `log_likelihood`. The program has each block of all parts in turn, so
a part can use and change what an earlier one declared.
"""

import hashlib
import re
import textwrap
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from bayessim.errors import InputError

Engine = Literal["tuned", "stan"]

_PACKAGE = Path(__file__).parents[1]
# A wheel holds stan/ inside the package; a checkout holds it beside the package.
STAN_DIRECTORY = _PACKAGE / "stan" if (_PACKAGE / "stan").is_dir() else _PACKAGE.parent / "stan"

_BLOCK = re.compile(r"^([a-z ]+) \{\n(.*?)^\}$", re.MULTILINE | re.DOTALL)
_INCLUDE = re.compile(r"^( *)#include (\w+\.stan)\n", re.MULTILINE)
_NUMBERS = re.compile(r"^  (?:int|real)(?:<[^>]*>)? ([\w, ]+);", re.MULTILINE)
_PROGRAM = """\
{summary}
functions {{
{functions}}}
data {{
  int<lower=0, upper=1> use_priors; // 0 leaves the likelihood alone, for maximum likelihood

{data}}}
transformed data {{
{transformed data}}}
parameters {{
{parameters}}}
transformed parameters {{
{transformed parameters}
  real log_likelihood = 0;
  {{
{likelihood}  }}
}}
model {{
  target += log_likelihood;
  if (use_priors) {{
{model}  }}
}}
"""
_NESTED = ("likelihood", "model")


@dataclass(frozen=True)
class Source:
    """`parts` names files of stan/parts/. `custom_kernel` stands in for custom_kernel.stan."""

    parts: tuple[str, ...]
    custom_kernel: str | None = None

    def text(self, engine: Engine) -> str:
        """The whole program, which includes no other file."""
        blocks: dict[str, list[str]] = {name: [] for name in re.findall(r"{([a-z ]+)}", _PROGRAM)}
        for part in self.parts:
            content = _part_text(part)
            blocks["summary"].append(f"// [{part}]\n{_BLOCK.split(content)[0]}//")
            for name, body in _BLOCK.findall(content):
                depth = "  " * (name in _NESTED)
                blocks[name].append(textwrap.indent(f"  // [{part}]\n{body}", depth))
        program = _PROGRAM.format_map({name: "\n".join(texts) for name, texts in blocks.items()})
        return self._expanded(program, engine_files(engine), set())

    def numbers(self, without: Collection[str]) -> list[str]:
        """The single numbers that the other parts declare as data."""
        blocks = (_BLOCK.findall(_part_text(part)) for part in self.parts if part not in without)
        lists = (
            names for found in blocks for names in _NUMBERS.findall(dict(found).get("data", ""))
        )
        return [name for names in lists for name in names.split(", ")]

    def digest(self) -> str:
        """Of the program without comments or layout. Chains can go on under the same one alone."""
        code = re.sub(r"//.*?$|/\*.*?\*/|\s", "", self.text("stan"), flags=re.MULTILINE | re.DOTALL)
        return hashlib.sha256(code.encode()).hexdigest()[:16]

    def _expanded(self, text: str, files: dict[str, Path], seen: set[str]) -> str:
        def included(match: re.Match[str]) -> str:
            indent, name = match.groups()
            if name in seen:
                return ""
            seen.add(name)
            if name == "custom_kernel.stan" and self.custom_kernel is not None:
                return textwrap.dedent(self.custom_kernel) + "\n"
            content = files[name].read_text(encoding="utf-8")
            return textwrap.indent(self._expanded(content, files, seen), indent) + "\n"

        return _INCLUDE.sub(included, text)


@cache
def _part_text(part: str) -> str:
    return (STAN_DIRECTORY / "parts" / f"{part}.stan").read_text(encoding="utf-8")


def engine_files(engine: Engine) -> dict[str, Path]:
    """The files that a program or its C++ can include, by name."""
    if engine not in ("tuned", "stan"):
        raise InputError(f"engine={engine!r} is unknown. Use 'tuned' or 'stan'.")
    folders = ["functions", "worker", "tuned" if engine == "tuned" else "reference"]
    return {path.name: path for folder in folders for path in (STAN_DIRECTORY / folder).iterdir()}
