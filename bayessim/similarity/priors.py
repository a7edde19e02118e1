"""The families of priors. Each is cut off at its parameter's bounds."""

import math
from dataclasses import asdict, astuple, dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bayessim.arguments import is_number
from bayessim.errors import InputError


@dataclass(frozen=True)
class Prior:
    """A distribution with two numbers, which Stan receives as data."""

    family: ClassVar[int]  # as numbered in stan/functions/priors.stan
    positive: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for item in fields(self):
            value = getattr(self, item.name)
            must_be_positive = item.name in self.positive
            if not is_number(value) or (must_be_positive and value <= 0):
                raise InputError(
                    f"{type(self).__name__}'s {item.name} is {value!r}. "
                    f"Give a finite number{' above 0' if must_be_positive else ''}."
                )
            object.__setattr__(self, item.name, float(value))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{x:g}' for x in astuple(self))})"

    def distribution(self) -> Any:
        """The same distribution as a frozen one of SciPy's."""
        raise NotImplementedError

    def support(self, lowest: float) -> tuple[float, float]:
        low, high = self.distribution().support()
        return max(float(low), lowest), float(high)

    def quantile(self, probability: ArrayLike, lowest: float) -> np.ndarray:
        """Quantiles of the part above `lowest`."""
        distribution = self.distribution()
        return distribution.isf((1 - np.asarray(probability)) * distribution.sf(lowest))

    def log_density(self, values: np.ndarray) -> np.ndarray:
        """On the scale on which `powered` raises it to a power."""
        return self.distribution().logpdf(values)

    def powered(self, power: float) -> Self:
        """Its density to this power: a wider prior below 1, and a narrower one above."""
        return self

    def to_dict(self) -> dict[str, Any]:
        return {"family": type(self).__name__, **asdict(self)}

    @staticmethod
    def from_dict(saved: dict[str, Any]) -> "Prior":
        family = {kind.__name__: kind for kind in Prior.__subclasses__()}[saved["family"]]
        return family(**{name: value for name, value in saved.items() if name != "family"})


@dataclass(frozen=True, repr=False)
class LogNormal(Prior):
    """The parameter's logarithm is normal with mean `mu` and standard deviation `sigma`."""

    mu: float
    sigma: float
    family = 1
    positive = ("sigma",)

    def distribution(self) -> Any:
        return stats.lognorm(self.sigma, scale=math.exp(self.mu))

    def log_density(self, values: np.ndarray) -> np.ndarray:
        """That of the logarithm, so that a power changes the width and not the median."""
        return stats.norm.logpdf(np.log(values), self.mu, self.sigma)

    def powered(self, power: float) -> Self:
        return replace(self, sigma=self.sigma / math.sqrt(power))


@dataclass(frozen=True, repr=False)
class Normal(Prior):
    """Normal with mean `mu` and standard deviation `sigma`."""

    mu: float
    sigma: float
    family = 2
    positive = ("sigma",)

    def distribution(self) -> Any:
        return stats.norm(self.mu, self.sigma)

    def powered(self, power: float) -> Self:
        return replace(self, sigma=self.sigma / math.sqrt(power))


@dataclass(frozen=True, repr=False)
class Gamma(Prior):
    """Gamma with mean `shape / rate`. A shape of 1 is the exponential distribution."""

    shape: float
    rate: float
    family = 3
    positive = ("shape", "rate")

    def distribution(self) -> Any:
        return stats.gamma(self.shape, scale=1 / self.rate)

    def powered(self, power: float) -> Self:
        return replace(self, shape=_powered(self.shape, power), rate=self.rate * power)


@dataclass(frozen=True, repr=False)
class Beta(Prior):
    """Beta on (0, 1), with mean `a / (a + b)`."""

    a: float
    b: float
    family = 4
    positive = ("a", "b")

    def distribution(self) -> Any:
        return stats.beta(self.a, self.b)

    def powered(self, power: float) -> Self:
        return replace(self, a=_powered(self.a, power), b=_powered(self.b, power))


@dataclass(frozen=True, repr=False)
class Uniform(Prior):
    """Uniform from `low` to `high`."""

    low: float
    high: float
    family = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low >= self.high:
            raise InputError(f"{self!r} is empty. Give the lower end first.")

    def distribution(self) -> Any:
        return stats.uniform(self.low, self.high - self.low)


def _powered(shape: float, power: float) -> float:
    """A peak at the bound is left as it is, since its power need not be a distribution."""
    return shape if shape < 1 else 1 + (shape - 1) * power
