"""Similarity kernels: the NumPy forms of stan/functions, and the base for a user's own."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from bayessim.arguments import is_number
from bayessim.errors import InputError
from bayessim.similarity.priors import LogNormal, Prior

Parameter = float | Prior
Values = Mapping[str, Any]  # a number, or an array of draws, for each parameter

# At one unit of length, the exponential kernel falls as distance to this power. See `Kernel.unit`.
SLOPE = 4.0
# What a subclass can replace to become another function than the one that Stan has built in.
_FORMULA = ("stan_code", "log_similarity", "at", "unit", "completed")


@dataclass(frozen=True, repr=False, kw_only=True)
class Kernel:
    """A falling function of distance. For each parameter, a number fixes it and a prior learns it.

    To add a kernel, subclass this as a frozen dataclass with one field for each parameter, and
    give it `stan_code` and `log_similarity`. docs/model.md has an example. A subclass of a
    built-in kernel that replaces either is a kernel of your own in just the same way.
    """

    rho: Parameter = 2.0

    stan_code: ClassVar[str | None] = None
    """Defines `real log_similarity(real distance, vector theta)`; theta is the fields after rho."""
    lowest: ClassVar[Mapping[str, float]] = {}
    """Lower bounds of parameters, where they are not 0."""
    stan_number: ClassVar[int] = 0  # as in stan/functions/kernels.stan
    may_be_zero: ClassVar[tuple[str, ...]] = ()
    # The parameter that only stretches the space, and so trades off against the coordinates.
    unit_parameter: ClassVar[str | None] = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        built_in: Any = next((kind for kind in cls.__mro__ if vars(kind).get("stan_number")), cls)
        if any(getattr(cls, name) is not getattr(built_in, name) for name in _FORMULA):
            cls.stan_number, cls.unit_parameter = 0, None
            if cls.unit is built_in.unit:  # Stan knows the units of its own kernels only
                cls.unit = Kernel.unit  # type: ignore[method-assign]

    def __post_init__(self) -> None:
        for name, value in self.parameters.items():
            if value is not None or name != "beta":
                object.__setattr__(self, name, self._checked(name, value))

    def log_similarity(self, distance: np.ndarray, *args: Any, **parameters: Any) -> np.ndarray:
        """Log similarity, given each parameter but rho by name. The arguments broadcast."""
        raise NotImplementedError

    def unit(self, values: Values) -> Any:
        """The length in which coordinates are sampled and smoothing is stated."""
        return SLOPE

    def at(self, distance: np.ndarray, values: Values) -> np.ndarray:
        """`log_similarity`, with its parameters picked out of `values`."""
        own = {name: values[name] for name in self.parameters if name != "rho"}
        return self.log_similarity(distance, **own)

    @property
    def parameters(self) -> dict[str, Any]:
        """rho, then the kernel's own parameters, in the order that Stan receives them."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    @property
    def priors(self) -> dict[str, Prior]:
        return {name: x for name, x in self.parameters.items() if isinstance(x, Prior)}

    def lower_bound(self, name: str) -> float:
        return 1.0 if name == "rho" else self.lowest.get(name, 0.0)

    def quantiles(self, probability: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Each parameter's fixed value, or a quantile of its prior: by default the median."""
        values = self.parameters
        for name, prior in self.priors.items():
            wanted = 0.5 if probability is None else probability[name]
            values[name] = prior.quantile(wanted, self.lower_bound(name))
        return self.completed(values)

    def completed(self, values: Values) -> dict[str, Any]:
        """`values`, with whatever the kernel derives from them."""
        return dict(values)

    def __repr__(self) -> str:
        shown = (
            f"{name}={value:g}" if is_number(value) else f"{name}={value!r}"
            for name, value in self.parameters.items()
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def _checked(self, name: str, value: Any) -> Parameter:
        bound, where = self.lower_bound(name), f"{type(self).__name__}'s {name} is {value!r}"
        if isinstance(value, Prior):
            if not value.distribution().sf(bound) > 1e-6:
                raise InputError(f"{where}, which lies below {bound:g}. Move the prior above that.")
            return value
        closed = name == "rho" or name in self.may_be_zero
        if not is_number(value) or value < bound or (value == bound and not closed):
            raise InputError(
                f"{where}. Give a number {'of at least' if closed else 'above'} {bound:g} to fix "
                "it, or a prior such as bs.LogNormal(0, 1) to learn it."
            )
        return float(value)


@dataclass(frozen=True, repr=False, kw_only=True)
class Exponential(Kernel):
    """The exponential family, `exp(-beta * d**tau) + gamma` (Roads and Mozer's eq. 5).

    The data cannot tell `beta` from the size of the embedding. Left at None, it is `4 / tau`,
    which keeps that size steady as `tau` varies.
    """

    tau: Parameter = LogNormal(0, 0.4)  # noqa: RUF009
    beta: Parameter | None = None
    gamma: Parameter = LogNormal(-9, 4)  # noqa: RUF009
    stan_number = 1
    may_be_zero = ("gamma",)
    unit_parameter = "beta"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stan_number:
            return
        # A user's Stan code gets beta as a number. In their unit of 4, 1 is the usual slope.
        if self.beta is None and isinstance(self.tau, Prior):
            object.__setattr__(self, "beta", 1.0)

    def log_similarity(self, distance: np.ndarray, tau: Any, beta: Any, gamma: Any) -> np.ndarray:
        decay = -beta * distance**tau
        if np.all(gamma > 1e-250):  # far quicker than logaddexp
            return np.log(np.exp(decay) + gamma)
        with np.errstate(divide="ignore"):
            return np.logaddexp(decay, np.log(gamma))

    def unit(self, values: Values) -> Any:
        return (SLOPE / (values["tau"] * values["beta"])) ** (1 / values["tau"])

    def completed(self, values: Values) -> dict[str, Any]:
        return {**values, "beta": SLOPE / values["tau"] if self.beta is None else values["beta"]}


@dataclass(frozen=True, repr=False, kw_only=True)
class StudentT(Kernel):
    """The Student-t kernel, `(1 + d**2 / alpha) ** (-(alpha + 1) / 2)` (eq. 7)."""

    alpha: Parameter = LogNormal(1, 1)  # noqa: RUF009
    stan_number = 2

    def log_similarity(self, distance: np.ndarray, alpha: Any) -> np.ndarray:
        return -(alpha + 1) / 2 * np.log1p(distance**2 / alpha)


@dataclass(frozen=True, repr=False, kw_only=True)
class HeavyTailed(Kernel):
    """The heavy-tailed kernel, `(kappa + d**tau) ** -alpha` (eq. 8).

    The data cannot tell `kappa` from the size of the embedding, so it is fixed by default.
    """

    tau: Parameter = LogNormal(0.4, 0.4)  # noqa: RUF009
    kappa: Parameter = 1.0
    alpha: Parameter = LogNormal(1.2, 0.8)  # noqa: RUF009
    stan_number = 3
    unit_parameter = "kappa"

    def log_similarity(self, distance: np.ndarray, tau: Any, kappa: Any, alpha: Any) -> np.ndarray:
        return -alpha * np.log(kappa + distance**tau)

    def unit(self, values: Values) -> Any:
        tau = values["tau"]
        return (SLOPE * values["kappa"] / (tau * values["alpha"])) ** (1 / tau)


KERNELS: dict[str, type[Kernel]] = {
    "exponential": Exponential,
    "student_t": StudentT,
    "heavy_tailed": HeavyTailed,
}


def as_kernel(kernel: str | Kernel) -> Kernel:
    """The kernel itself, or the one of that name with its default priors."""
    if isinstance(kernel, Kernel):
        if not kernel.stan_number and type(kernel).log_similarity is Kernel.log_similarity:
            raise InputError(f"{type(kernel).__name__} needs a `log_similarity` method.")
        return kernel
    if not isinstance(kernel, str) or kernel not in KERNELS:
        raise InputError(
            f"The kernel {kernel!r} is unknown. Use one of {', '.join(map(repr, KERNELS))}, "
            "or a kernel object such as bs.Exponential(tau=1)."
        )
    return KERNELS[kernel]()
