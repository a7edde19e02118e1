"""The packages that only `bayessim[server]` installs."""

from importlib.util import find_spec

from bayessim.errors import InputError
from bayessim.wording import quote_some


def require_extra(*packages: str) -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        raise InputError(
            f"This step needs bayessim's server extra, of which {quote_some(missing)} is missing. "
            "Run `pip install '.[server]'` in bayessim's folder, or use ./run, which includes it."
        )
