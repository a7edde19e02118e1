"""The priors of an embedding model in words, for a methods section."""

from bayessim.embedding import layout as priors
from bayessim.embedding.layout import Layout
from bayessim.similarity.kernels import SLOPE
from bayessim.similarity.priors import Prior


def describe_priors(layout: Layout) -> dict[str, str]:
    texts = {"coordinates": _coordinates(layout)}
    for name, value in layout.kernel.parameters.items():
        if isinstance(value, Prior):
            bound = layout.kernel.lower_bound(name)
            texts[name] = (
                f"{value}, above {bound:g}" if value.distribution().cdf(bound) else str(value)
            )
        else:
            texts[name] = f"{SLOPE:g} / tau" if value is None else f"fixed at {value:g}"
    if layout.group_attention:
        texts["attention"] = (
            f"groups' log weights on each axis Normal(0, {priors.ATTENTION_SPREAD})"
        )
    if layout.sensitivity and layout.n_groups > 1:
        texts["sensitivity"] = (
            f"a further Normal(0, {priors.SENSITIVITY_SPREAD}) on all of a group's log weights"
            if layout.group_attention
            else "groups' log weights, alike on all axes, "
            f"Normal(0, {(priors.ATTENTION_SPREAD**2 + priors.SENSITIVITY_SPREAD**2) ** 0.5:.2f})"
        )
    if len(layout.individuals):
        texts["individual attention"] = (
            "participants' log weights normal about their group's; standard deviations "
            + _log_normal(*priors.INDIVIDUAL_SPREAD_PRIOR)
        )
    return texts | layout.lapses.describe_priors()


def _coordinates(layout: Layout) -> str:
    axes = layout.dimensions
    if layout.auto:
        text = (
            f"normal on each of {axes} axes, where the scale of axis j is half Student-t with "
            f"{priors.SCALE_TAIL:g} degrees of freedom and width {priors.FIRST_SCALE_WIDTH} / j"
        )
    else:
        text = f"normal on {axes} axes with one scale"
        text += "" if layout.unit_learned else f", {_log_normal(*priors.COMMON_SCALE_PRIOR)}"
    if layout.unit_learned:
        return text + "; the scales' squares sum to 1"
    return text + ", in the kernel's unit of length"


def _log_normal(median: float, spread: float) -> str:
    return f"LogNormal(log {median:g}, {spread:g})"
