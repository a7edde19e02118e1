"""Labels and counts as messages give them."""

from collections.abc import Iterable


def quote(text: str, width: int = 60) -> str:
    return repr(text if len(text) <= width else text[: width - 1] + "…")


def quote_some(texts: Iterable[str], most: int = 6) -> str:
    listed = list(texts)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(quote, listed[:most])) + rest


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
