"""Kernels as JSON. Code is never run from a file: a user's kernel is found among their classes."""

from collections.abc import Iterator
from dataclasses import fields, make_dataclass
from typing import Any

from bayessim.errors import InputError
from bayessim.similarity.kernels import KERNELS, Kernel
from bayessim.similarity.priors import Prior


def kernel_to_dict(kernel: Kernel) -> dict[str, Any]:
    built_in = {kind.stan_number: name for name, kind in KERNELS.items()}
    return {
        "name": built_in.get(kernel.stan_number, type(kernel).__name__),
        "stan_code": kernel.stan_code,
        "lowest": dict(kernel.lowest),
        "parameters": {
            name: value.to_dict() if isinstance(value, Prior) else value
            for name, value in kernel.parameters.items()
        },
    }


def kernel_from_dict(saved: dict[str, Any]) -> Kernel:
    parameters = {
        name: Prior.from_dict(value) if isinstance(value, dict) else value
        for name, value in saved["parameters"].items()
    }
    if saved["stan_code"] is None:
        return _built_in(saved, parameters)
    for kind in reversed(list(_descendants(Kernel))):  # the latest definition in a notebook
        same_code = (kind.stan_code or "").split() == saved["stan_code"].split()
        if (
            kind.__name__ == saved["name"]
            and same_code
            and _has_fields(kind, parameters)
            and kind.log_similarity is not _absent
        ):
            return kind(**parameters)
    stand_in = make_dataclass(
        saved["name"],
        [name for name in parameters if name != "rho"],
        bases=(Kernel,),
        namespace={
            "stan_code": saved["stan_code"],
            "lowest": saved["lowest"],
            "may_be_zero": tuple(parameters),  # the real class has checked them
            "log_similarity": _absent,
        },
        frozen=True,
        repr=False,
        kw_only=True,
    )
    return stand_in(**parameters)


def _built_in(saved: dict[str, Any], parameters: dict[str, Any]) -> Kernel:
    kind = KERNELS[saved["name"]]
    if saved["lowest"]:  # a subclass that only bounds the priors
        kind = type(kind.__name__, (kind,), {"lowest": saved["lowest"]})
    return kind(**parameters)


def _has_fields(kind: type[Kernel], parameters: dict[str, Any]) -> bool:
    return [item.name for item in fields(kind)] == list(parameters)


def _absent(self: Kernel, *arguments: Any, **parameters: Any) -> Any:
    raise InputError(
        f"This fit's draws are here, but its similarities need your kernel {type(self).__name__}. "
        "Define that class, with the same `stan_code`, and load the fit again."
    )


def _descendants(kind: type[Kernel]) -> Iterator[type[Kernel]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)
