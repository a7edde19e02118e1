"""study.toml: writing it, and reading it with errors that name the key."""

import json
import secrets
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from pydantic import ValidationError

from bayessim.errors import InputError
from bayessim.server.media import Stimuli, cleaned, read_stimuli
from bayessim.server.study_settings import StudySettings
from bayessim.server.study_texts import Labels, Section, Texts
from bayessim.trials import MAX_DIMENSIONS
from bayessim.wording import quote

FILE_NAME = "study.toml"


def read_study(folder: Path) -> StudySettings:
    path = folder / FILE_NAME
    try:
        text = path.read_text(encoding="utf-8-sig")
        return StudySettings.model_validate(tomllib.loads(text))
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"There is no {path}. Name a study's folder, or make one with `bayessim study init`."
        ) from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.{_line_at_fault(text)}") from None
    except ValidationError as error:
        # A key that takes two types has an error for each.
        problems = {_key(one["loc"]): _problem(one) for one in reversed(error.errors())}
        raise InputError("\n  ".join([f"{path}:", *reversed(problems.values())])) from None


def stimuli_of(study: StudySettings, folder: Path) -> Stimuli:
    source = study.stimuli
    try:
        found = read_stimuli(
            folder / Path(source).expanduser() if isinstance(source, str) else source
        )
    except InputError as error:
        raise InputError(f"{folder / FILE_NAME}, key stimuli: {error}") from None
    if (count := len(found.labels)) < study.trial.width:
        raise InputError(
            f"{folder / FILE_NAME}: trial.references is {study.trial.references}, but there are "
            f"only {count} stimuli. Give at most {count - 1}."
        )
    return found


def write_study(folder: Path, source: Path | list[str]) -> Stimuli:
    """Start a study of a folder's files, or of words, with a trial type that suits them."""
    path = folder / FILE_NAME
    if path.exists():
        raise InputError(f"{path} exists already. Edit it, or name another folder.")
    stimuli = read_stimuli(source)
    for _ in cleaned(stimuli.files):
        pass
    if isinstance(source, Path):
        source, home = source.resolve(), folder.resolve()
        value = _toml(str(source.relative_to(home) if source.is_relative_to(home) else source))
    else:
        value = "[\n" + "".join(f"  {_toml(word)},\n" for word in stimuli.labels) + "]"
    # Clips are played one after another, and nobody can hold nine in mind.
    references = min(2 if stimuli.kind in ("audio", "video") else 8, len(stimuli.labels) - 1)
    template = Template(files(__package__).joinpath(FILE_NAME).read_text(encoding="utf-8"))
    text = template.substitute(
        stimuli=value,
        references=references,
        select=min(2, references - 1),
        code=f"C{secrets.token_hex(4).upper()}",
        texts=_with_defaults(Texts),
        labels=_with_defaults(Labels),
    )
    folder.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)  # it holds the completion code
    path.write_text(text, encoding="utf-8")
    return stimuli


def _with_defaults(section: type[Section]) -> str:
    return "\n".join(
        f"# {field.description}\n" * bool(field.description) + f"{key} = {_toml(field.default)}"
        for key, field in section.model_fields.items()
        if not field.is_required()
    )


def _toml(text: str | list[str]) -> str:
    return json.dumps(text, ensure_ascii=False)


def _line_at_fault(text: str) -> str:
    """The line after the longest start of the file that is valid, which shows the key."""
    lines = text.splitlines()
    for count in reversed(range(len(lines))):
        try:
            tomllib.loads("\n".join(lines[:count]))
        except tomllib.TOMLDecodeError:
            continue
        return (
            f" Check {quote(lines[count])} in line {count + 1}. Text stands in straight quotes, "
            "true and false in lower case, and each key only once."
        )
    return ""


def _key(place: tuple[int | str, ...]) -> str:
    return "stimuli" if place[:1] == ("stimuli",) else ".".join(map(str, place[:2]))


def _problem(error: Mapping[str, Any]) -> str:
    key, value = _key(error["loc"]), error["input"]
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "missing":
        return f"{key} is missing. Add it."
    if error["type"] == "extra_forbidden":
        return f"{key} is not a setting. {_advice(str(error['loc'][-1]))}"
    wanted = {
        "stimuli": "Give a folder in quotes, or a list of words in quotes",
        "language": 'Give the code of a language, such as "de" or "pt-BR"',
        "recruitment.admitted_ids": 'Give a list of IDs in quotes, such as ["1041", "1042"]',
        "design.dimensions": f'Give "auto", or a whole number from 1 to {MAX_DIMENSIONS}',
    }.get(key, error["msg"].replace("Input should", "It should"))
    if error["type"] == "model_type":
        wanted = f"It should be a section, headed [{key}]"
    return f"{key} is {quote(value) if isinstance(value, str) else repr(value)[:60]}. {wanted}."


def _advice(name: str) -> str:
    known = {key: key for key in StudySettings.model_fields}
    for section, field in StudySettings.model_fields.items():
        for key in getattr(field.annotation, "model_fields", ()):
            known.setdefault(key, f"{key}, under [{section}]")
    close = get_close_matches(name.casefold(), known, 1)
    return f"Did you mean {known[close[0]]}?" if close else "Remove it."
