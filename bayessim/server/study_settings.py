"""The keys of study.toml, with their defaults and limits. That file explains each."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from bayessim.server.study_texts import Labels, Section, Text, Texts
from bayessim.tables.cells import is_spreadsheet_error
from bayessim.trials import MAX_DIMENSIONS, MAX_REFERENCES
from bayessim.wording import quote, quote_some

MOST_TRIALS_EACH = 5000

# Where a redirect takes the person's ID. SONA shows its own address with XXXX there.
ID_IN_REDIRECT = re.compile(r"\{id\}|%SURVEY_CODE%|(?<=survey_code=)(X{3,}|$)")


class Trial(Section):
    type: Literal["choice", "odd-one-out", "quadruple", "rating"] = "choice"
    references: int = Field(default=8, ge=2, le=MAX_REFERENCES)
    select: int = Field(default=2, ge=1)
    ranked: bool = True
    points: int = Field(default=7, ge=2, le=9)  # each has a key
    ends: list[str] = Field(
        default=["Not at all similar", "Extremely similar"], min_length=2, max_length=2
    )
    question: str = ""

    @property
    def width(self) -> int:
        """How many stimuli are shown."""
        return {"odd-one-out": 3, "quadruple": 4, "rating": 2}.get(self.type, self.references + 1)

    @property
    def n_options(self) -> int:
        counts = {"odd-one-out": 3, "quadruple": 2, "rating": self.points}
        return counts.get(self.type, self.references)

    @property
    def n_select(self) -> int:
        return self.select if self.type == "choice" else 1

    def task(self) -> dict[str, Any]:
        """The keys that give an answer its meaning."""
        keys = {"choice": {"references", "select", "ranked"}, "rating": {"points"}}
        return self.model_dump(include={"type", *keys.get(self.type, ())})

    def design_options(self) -> dict[str, Any]:
        """The trial type as `design_trials` takes it."""
        if self.type != "choice":
            return {self.type.replace("-", "_"): True}
        return {"n_references": self.references, "n_select": self.select, "ranked": self.ranked}


class Sitting(Section):
    trials: int = Field(default=60, ge=1, le=MOST_TRIALS_EACH)
    practice: int = Field(default=2, ge=0, le=100)
    catch: int = Field(default=3, ge=0, le=100)
    dropout_minutes: float = Field(default=15, gt=0)


class Recruitment(Section):
    id_parameter: Text = "PROLIFIC_PID"
    require_id: bool = False
    admitted_ids: list[Text] = Field(default=[])
    completion_code: str = ""
    redirect: str = ""

    @property
    def needs_id(self) -> bool:
        return bool(self.require_id or self.admitted_ids or ID_IN_REDIRECT.search(self.redirect))

    def admits(self, id: str) -> bool:
        return not self.admitted_ids or id.casefold() in map(str.casefold, self.admitted_ids)


class Groups(Section):
    names: list[Text] = Field(default=[])
    assigned_by: Literal["chance", "link"] = "chance"
    instructions: dict[str, str] = Field(default={})


class Stop(Section):
    participants: int = Field(default=200, ge=0)
    correlation: float = Field(default=0.95, gt=0, le=1)
    least_participants: int = Field(default=10, ge=1)


class Design(Section):
    random_share: float = Field(default=0.1, ge=0, le=1)
    dimensions: Annotated[int, Field(ge=1, le=MAX_DIMENSIONS)] | Literal["auto"] = "auto"


class StudySettings(Section):
    title: Text
    stimuli: Text | list[Text]
    texts: Texts
    language: str = Field(default="en", pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]+)*$")
    labels: Labels = Labels()
    trial: Trial = Trial()
    sitting: Sitting = Sitting()
    recruitment: Recruitment = Recruitment()
    groups: Groups = Groups()
    stop: Stop = Stop()
    design: Design = Design()

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        trial, groups, redirect = self.trial, self.groups, self.recruitment.redirect
        if trial.type == "choice" and trial.select > (most := trial.references - 1 + trial.ranked):
            raise ValueError(
                f"trial.select is {trial.select}. With {trial.references} references"
                f"{'' if trial.ranked else ' that are not ranked'}, give at most {most}."
            )
        if len(set(groups.names)) < len(groups.names):
            raise ValueError("groups.names lists a group twice. Keep one.")
        if errors := [
            name for name in groups.names if name == "#N/A" or is_spreadsheet_error(name)
        ]:
            raise ValueError(
                f"groups.names has {quote_some(errors)}, a spreadsheet's error. Rename it."
            )
        if unknown := groups.instructions.keys() - set(groups.names):
            raise ValueError(
                f"groups.instructions names {quote_some(sorted(unknown))}. Add that to "
                "groups.names, or correct its spelling."
            )
        if redirect and not re.match(r"https?://[^\s/]+\S*$", redirect):
            raise ValueError(
                f"recruitment.redirect is {quote(redirect)}. Give an address that starts with "
                "https://, or leave it empty."
            )
        if left := re.search(r"\{.*\}|%[A-Z_]{3,}%", ID_IN_REDIRECT.sub("", redirect)):
            raise ValueError(
                f"recruitment.redirect has {quote(left[0])}, which nothing fills in. Write {{id}} "
                "where the person's ID belongs."
            )
        return self
