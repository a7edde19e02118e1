"""Every word that a participant reads. `init` writes the defaults into study.toml."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

RETURN = "If you came from a recruiting site, please return the study there."
RIGHT_TO_LEFT = {"ar", "arc", "ckb", "dv", "fa", "he", "ks", "ps", "sd", "syr", "ug", "ur", "yi"}

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Texts(Section):
    """In Markdown."""

    consent: Text
    instructions: Text
    finished: Text
    closed: Text
    declined: Text = f"Nothing has been recorded. {RETURN}"
    paused: Text = f"This study is not taking new participants just now. {RETURN}"
    practice_over: Text = "From here on, your answers count."
    code: Text = Field(
        default="Copy this completion code, and enter it on the site that sent you here, or give "
        "it to the researcher:",
        description="Above the completion code.",
    )
    bad_link: Text = Field(
        default="Your link is incomplete. Please open the study again from where you were invited, "
        "or tell the researcher.",
        description="For a link without its ID or group.",
    )
    refused: Text = Field(
        default="You cannot take part with this link. If you have begun in another browser, please "
        "go on there. Otherwise, please return the study on the site that sent you here.",
        description="For an ID that has been used, or that is not admitted.",
    )
    too_fast: Text = (
        f"Your answers came too fast to be used, so the study has ended for you. {RETURN}"
    )
    cannot_show: Text = (
        "The items of this study cannot be shown here. Please reload the page, or try another "
        "browser. If that does not help, tell the researcher and return the study."
    )


class ScreenLabels(Section):
    """Those of a trial, which the jsPsych plugin shares."""

    target: Text = "Target"
    undo: Text = "Undo"
    next: Text = "Next"
    selected: Text = "{count} of {total} selected"
    ranks: list[Text] = ["1st", "2nd", "3rd", "4th", "5th", "6th", "7th", "8th"]
    keys: str = "Keys: 1 to {total} select, Backspace undoes, Enter goes on."
    play: Text = Field(default="Play", description="For sounds and videos.")
    play_again: Text = "Play again"
    play_all: Text = "Play each clip to its end."
    play_key: str = "P plays the next clip."
    choose: Text = "Select"


class Labels(ScreenLabels):
    agree: Text = Field(default="I agree to take part", description="Around the trials.")
    decline: Text = "I do not agree"
    instructions_title: Text = "Instructions"
    start_practice: Text = "Start the practice"
    practice_over_title: Text = "The practice is over"
    start: Text = "Start"
    back: Text = "Back to the trial"
    practice_progress: Text = "Practice {count} of {total}"
    progress: Text = "{count} of {total}"
    finished_title: Text = "Finished"
    redirecting: Text = "You will be sent back in a moment. If not, follow this link."
    loading: Text = "Loading …"
    load_failed: Text = "An item is slow to load. Please keep this page open: it is trying again."
    offline: Text = "The study cannot be reached. Please keep this page open: it is trying again."
    no_javascript: Text = "This study needs JavaScript. Please turn it on."
    rehearsal: Text = "This is a rehearsal. Your answers do not count."
