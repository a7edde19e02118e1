"""The versions of the software behind a fit."""

import platform
from functools import cache
from importlib.metadata import version

from bayessim.backend.build import Program
from bayessim.backend.run import versions


def package_versions(program: Program) -> dict[str, str]:
    return _python_versions() | versions(program)


@cache
def _python_versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("bayessim", "arviz", "numpy", "xarray")}
    return packages | {"python": platform.python_version()}
