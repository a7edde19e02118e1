"""From a model's options and a study to concrete settings. Every rule by which the data change the
embedding model is here, or in the `resolve` of a kind of judgment."""

from collections import Counter
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from bayessim.embedding.options import EmbeddingOptions, usual_smoothing
from bayessim.embedding.parts.space import information_a_stimulus
from bayessim.errors import InputError
from bayessim.fitting.answer_model import AnswerModel, answer_model_of
from bayessim.fitting.lapses import lapse_settings, unnamed_settings
from bayessim.fitting.settings import DEFAULT, GIVEN, Setting, Settings, given, left_out
from bayessim.judgments.mixed import Design, choices_in
from bayessim.likelihoods.guessing import guessing_setting
from bayessim.similarity.kernels import KERNELS, SLOPE, Exponential, Kernel
from bayessim.similarity.priors import Prior
from bayessim.trials import MAX_DIMENSIONS
from bayessim.wording import counted

LEAST_FIRST_AXES = 8
CONVENTIONAL_BETA = 2.0  # in a space of size 1, a typical pair then has a similarity of about 0.06
LEAST_MODELS = 20  # participants, for a stranger to be modelled on them
MOST_GROUPS = 12  # that get places of their own by default; each adds to the time of a fit
LIKE_PARTICIPANTS = "like the participants"
DERIVED_BETA = f"{SLOPE:g} / tau"
_TAKEN = {item.name for item in fields(EmbeddingOptions)} | {
    "sampler",
    "strangers",
    "leading",
    "paired",
}


class _Part(NamedTuple):
    name: str
    data: Any
    model: type[AnswerModel]

    @property
    def words(self) -> str:
        return f"{self.data.UNIT}s"


def resolve(options: EmbeddingOptions, study: Design) -> Settings:
    parts = [_Part(name, x, answer_model_of(x.kind)) for name, x in study.parts.items()]
    lead = min(parts, key=lambda part: part.model.RANK)
    _refuse_the_impossible(options, parts, lead)
    attention, own = _attention(options, study, parts)
    individuals = {
        (p.data.participants[i], (p.data.groups or ("",))[g])
        for p in own
        for i, g in _named_rows(p.data)
    }
    sensitivity = _sensitivity(options, parts, lead, bool(own) or len(study.groups) > 1)
    entries = {
        **_kernel(options.kernel, lead),
        "smoothing": given(options.smoothing, usual_smoothing(options.kernel)),
        **_dimensions(options, study, lead, own),
        **attention,
        "sensitivity": sensitivity,
        **_places(options, study),
        **_paired([person for person, _ in individuals]),
        **_strangers(options, lead, len(individuals), bool(sensitivity.value)),
        **_lapses(options, study, parts),
        "guessing": guessing_setting(study, options.guessing, options.lapse),
        **unnamed_settings(study, bool(own)),
        "bias": given(options.bias, False),
        "covariates": given(
            ", ".join(options.covariates.table) if options.covariates else "none", "none"
        ),
        "features": given(", ".join(options.features or ["none"]), "none"),
        "leading": Setting(
            lead.name, f"the {lead.words} say what a distance means as a similarity"
        ),
        "learn_size": Setting(
            lead.model.TELLS_KERNEL,
            f"{lead.words} {'can' if lead.model.TELLS_KERNEL else 'cannot'} tell the space's size",
        ),
    }
    for part in parts:
        entries |= part.model.resolve_link(part.name, part.data, options, Settings(entries))
    return Settings(entries)


def kernel_row(parameter: str) -> str:
    """Its name among the settings. A user's kernel may call a parameter anything."""
    return f"kernel_{parameter}" if parameter in _TAKEN else parameter


def resolved_kernel(form: Kernel, settings: Settings) -> Kernel:
    values = {name: settings[kernel_row(name)] for name in form.parameters}
    values |= {name: None for name, x in values.items() if x == DERIVED_BETA}
    return replace(form, **values)


def _refuse_the_impossible(options: EmbeddingOptions, parts: list[_Part], lead: _Part) -> None:
    for part in parts:
        if part.model.NEEDS_EUCLIDEAN and options.kernel.rho != 2:
            raise InputError(
                f"{part.data.KIND.capitalize()} need the Euclidean distance, since a "
                f"{part.data.UNIT} can show the space from any side. Leave rho at 2, or fit the "
                f"other judgments without the {part.data.KIND}."
            )
    if options.bias and not lead.model.TELLS_KERNEL:
        raise InputError(
            f"{lead.data.KIND.capitalize()} show no bias for a stimulus. Leave out bias=True."
        )


def _kernel(kernel: Kernel, lead: _Part) -> dict[str, Setting]:
    """A default prior that the data could not inform is fixed. The user's own is always used."""
    names = {form.stan_number: name for name, form in KERNELS.items()}
    name = names.get(kernel.stan_number, type(kernel).__name__)
    defaults = KERNELS[name]().parameters if kernel.stan_number else {}
    entries, medians = {"kernel": given(name, "exponential")}, kernel.quantiles()
    convention = (
        f"Since {lead.words} do not show how fast similarity falls with distance, the kernel and "
        "the size of the space were fixed by convention."
    )
    for parameter, value in kernel.parameters.items():
        floor = parameter == "gamma" and kernel.stan_number == Exponential.stan_number
        told = lead.model.TELLS_FLOOR if floor else lead.model.TELLS_KERNEL
        default = parameter in defaults and value == defaults[parameter]
        untold = f"{lead.words} cannot tell it"
        if told or not (value is None or isinstance(value, Prior)):
            entry = Setting(DERIVED_BETA if value is None else value, DEFAULT if default else GIVEN)
        elif not default:
            note = (
                f"{lead.words.capitalize()} say little about {parameter}, so it rests on its prior."
            )
            entry = Setting(DERIVED_BETA, DEFAULT) if value is None else Setting(value, GIVEN, note)
        elif floor:
            note = f"The kernel's floor, gamma, was fixed at 0, since {lead.words} cannot tell it."
            entry = Setting(0.0, untold, note if lead.model.TELLS_KERNEL else convention)
        else:
            fixed = CONVENTIONAL_BETA if value is None else float(medians[parameter])
            entry = Setting(fixed, untold, convention)
        entries[kernel_row(parameter)] = entry
    return entries


def _named_rows(data: Any) -> list[list[int]]:
    """The distinct participants and groups of the rows that name somebody, as codes."""
    count = max(1, len(data.groups))
    keys = np.unique(data.participant.astype(int) * count + data.group.clip(min=0))
    return np.column_stack(np.divmod(keys[keys >= 0], count)).tolist()


def _attention(
    options: EmbeddingOptions, study: Design, parts: list[_Part]
) -> tuple[dict[str, Setting], list[_Part]]:
    """With the parts that are seen under their participants' own weights."""
    if options.attention in ("group", None):
        return {"attention": Setting(options.attention or "none", GIVEN)}, []
    named = [part for part in parts if (part.data.participant >= 0).any()]
    nameless = {
        f"{part.data.KIND}_attention": Setting("group", "no participants are named")
        for part in parts
        if part.data.KIND not in {each.data.KIND for each in named}
    }
    if options.attention == "participant" or options.covariates is not None:
        if not named:
            raise InputError(
                "Attention by participant needs participants, and these data name none. Add a "
                "`participant` column, or use attention='group' without covariates."
            )
        reason = GIVEN if options.attention == "participant" else "covariates act on it"
        return {"attention": Setting("participant", reason), **nameless}, named
    if not named:
        note = "The data name no participants, so differences between people were not modelled."
        return {"attention": Setting("group", "no participants are named", note)}, []
    pooled = {
        f"{part.data.KIND}_attention": Setting(
            "group", why, f"The {part.words} were seen under shared attention weights, since {why}."
        )
        for part in named
        if (why := part.model.why_pooled(part.data, part.data is study))
    }
    own = [part for part in named if f"{part.data.KIND}_attention" not in pooled]
    people = {part.data.participants[i] for part in own for i, _ in _named_rows(part.data)}
    if len(people) > 1:
        reason = f"{counted(len(people), 'participant')} are named"
        return {"attention": Setting("participant", reason), **nameless, **pooled}, own
    lone = Setting("group", "only one participant is named")
    return {"attention": next(iter(pooled.values()), lone)}, []


def _places(options: EmbeddingOptions, study: Design) -> dict[str, Setting]:
    if (count := len(study.groups)) < 2:
        return {}
    if options.places != "auto":
        return {"places": Setting(options.places, GIVEN)}
    if options.attention is None:
        return {"places": Setting("shared", "places for each group go with attention")}
    if count > MOST_GROUPS:
        why = f"{count:,} groups are too many for the default; places='group' gives each its own"
        note = f"All {count:,} groups shared one place for each stimulus."
        return {"places": Setting("shared", why, note)}
    return {"places": Setting("group", f"there are {count} groups")}


def _paired(people: list[str]) -> dict[str, Setting]:
    """`people` lists each person once for each of their groups."""
    if not (count := sum(n > 1 for n in Counter(people).values())):
        return {}
    why = f"several groups name {counted(count, 'participant')}"
    note = "A participant's label that occurs in several groups was taken to be one person."
    return {"paired": Setting(True, why, note)}


def _sensitivity(
    options: EmbeddingOptions, parts: list[_Part], lead: _Part, several: bool
) -> Setting:
    if options.sensitivity is False:
        return Setting(False, GIVEN)
    if not several:
        why = "there are no groups or individuals to compare"
        return left_out("Sensitivity", why, said=bool(options.sensitivity))
    if options.sensitivity:
        return Setting(True, GIVEN)
    if options.attention is None:
        return left_out("Sensitivity", "it goes with attention")
    if options.covariates is not None:
        return Setting(True, "covariates act on it")
    hiding = [part for part in parts if part.model.HIDES_SENSITIVITY]
    if hiding := hiding or [lead] * (not lead.model.TELLS_KERNEL):
        why = f"{hiding[0].words} cannot tell it from a person's use of their scale"
        return left_out("Sensitivity, a factor on all distances,", why)
    return Setting(True, DEFAULT)


def _dimensions(
    options: EmbeddingOptions, study: Design, lead: _Part, own: list[_Part]
) -> dict[str, Setting]:
    """More information a stimulus can support more dimensions; N points fill at most N - 1."""
    if options.dimensions != "auto":
        return {
            "dimensions": Setting(options.dimensions, GIVEN),
            "spare_dimensions": Setting(False, GIVEN),
        }
    room = Setting(len(study.stimuli) - 1, f"{len(study.stimuli):,} stimuli can fill no more")
    if options.max_dimensions:
        first = most = Setting(options.max_dimensions, GIVEN)
    elif extreme := [part for part in own if part.model.EXTREME_WEIGHTS]:
        why = f"each further axis would come to serve one person's {extreme[0].words}"
        note = f"The space was limited to {LEAST_FIRST_AXES} dimensions, since {why}."
        first = most = Setting(LEAST_FIRST_AXES, why, note)
    else:
        wanted = 4 * np.ceil(0.2 * np.sqrt(information_a_stimulus(study)))
        # Features support more axes, which grow too slowly for the ceiling's brief pilot to see.
        wanted *= 2 if options.features else 1
        axes = int(np.clip(wanted, LEAST_FIRST_AXES, lead.model.MOST_FIRST_AXES))
        first = Setting(axes, "by the study's size; the fit raises it if the data fill them")
        most = Setting(MAX_DIMENSIONS, DEFAULT)
    first, most = (min(x, room, key=lambda each: each.value) for x in (first, most))  # type: ignore[arg-type,return-value]
    return {"dimensions": first, "spare_dimensions": Setting(True, DEFAULT), "max_dimensions": most}


def _strangers(
    options: EmbeddingOptions, lead: _Part, people: int, sensitivity: bool
) -> dict[str, Setting]:
    if not people:
        return {}
    strangers = Setting("from the population", DEFAULT)
    if lead.model.EXTREME_WEIGHTS and options.covariates is None and people >= LEAST_MODELS:
        why = f"a normal population describes the weights of {lead.words} poorly"
        strangers = Setting(LIKE_PARTICIPANTS, why)
    reason = "sensitivity changes their sum" if sensitivity else "there is no sensitivity"
    return {"fixed_weight_sum": Setting(not sensitivity, reason), "strangers": strangers}


def _lapses(options: EmbeddingOptions, study: Design, parts: list[_Part]) -> dict[str, Setting]:
    """With the settings of each part's own. `lapse` is that of the choices, if there are any."""
    own: dict[str, Setting] = {}
    for part in parts:
        own |= part.model.resolve(part.name, part.data, options.lapse)
    if (chosen := choices_in(study)) is not None:
        return lapse_settings(chosen, options.lapse, options.sharpness) | own
    lapse = next((x for name, x in own.items() if name.endswith("_lapse")), None)
    why = f"{parts[0].words} have no random answers"
    return {
        "lapse": lapse or left_out("A lapse rate", why, said=bool(options.lapse)),
        "sharpness": left_out("Sharpness", "only choices have it", said=bool(options.sharpness)),
        **own,
    }
