"""The versions of the software behind a fit."""

import platform
from functools import cache
from importlib.metadata import version

from bayessim.backend.run import versions


def package_versions() -> dict[str, str]:
    return _python_versions() | versions()


@cache
def _python_versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("bayessim", "arviz", "numpy", "xarray")}
    return packages | {"python": platform.python_version()}
