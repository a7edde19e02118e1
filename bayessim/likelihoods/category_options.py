"""What users choose about the model of category answers, and the settings that follow."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from bayessim.arguments import check_switches
from bayessim.errors import InputError
from bayessim.fitting.settings import GIVEN, Setting, given, left_out
from bayessim.judgments import Categorisations
from bayessim.wording import quote_some

MODELS = ("exemplar", "prototype")


@dataclass(frozen=True)
class CategoryOptions:
    """`fit.categorise` explains them."""

    model: str = "exemplar"
    attention: bool | None = None
    bias: bool = True
    scaling: bool | None = None

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise InputError(f"The model {self.model!r} is unknown. Use {quote_some(MODELS)}.")
        check_switches(attention=self.attention, bias=self.bias, scaling=self.scaling)

    @classmethod
    def read(cls, source: Any) -> Self:
        """From a model's name, or a dict of the fields."""
        names = [item.name for item in fields(cls)]
        if not isinstance(source, Mapping):
            return source if isinstance(source, cls) else cls(source)
        if unknown := source.keys() - set(names):
            raise InputError(f"categories has {quote_some(unknown)}. Use {quote_some(names)}.")
        return cls(**source)

    def settings(self, name: str, data: Categorisations, axes: Setting) -> dict[str, Setting]:
        """`axes` says which can have a weight: "all", "none", or their numbers."""
        scaling = given(self.scaling is not False, True)
        if scaling.value and (self.model == "prototype" or data.has_lone_exemplars):
            why = "with one point for each category it is the same as sensitivity"
            scaling = left_out("Response scaling", why, said=bool(self.scaling))
        if self.attention is False:
            axes = Setting("none", GIVEN)
        elif axes.value == "none" and self.attention:
            note = f"The category task had no attention weights of its own, since {axes.reason}."
            axes = Setting("none", axes.reason, note)
        return {
            f"{name}_model": given(self.model, MODELS[0]),
            f"{name}_response_scaling": scaling,
            f"{name}_response_bias": given(self.bias is not False, True),
            f"{name}_weighted_axes": axes,
        }
