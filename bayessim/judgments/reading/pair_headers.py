"""Headers that name a pair of stimuli, such as "cat vs dog" or "cat_dog"."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

type Pairs = dict[str, tuple[str, str]]

_VERSUS = r"(?i)[ _.-]vs\.?[ _.-]"
_PLAIN_MARKS = (_VERSUS, " - ", r"\|", "/", "&", ",", ":", "~", r"\+", "–")
_WORD_MARKS = ("__", "-", "_", r"\.", " ")  # which also join the words of any other header
_FEWEST = 3


def pair_headers(headers: Iterable[str]) -> Pairs:
    """The headers that are pairs, under the separator that explains most of them."""
    names = list(headers)
    best = max((_split_at(mark, names) for mark in (*_PLAIN_MARKS, *_WORD_MARKS)), key=len)
    return best if len(best) >= _FEWEST else {}


def surely_name_pairs(headers: Iterable[str]) -> bool:
    """Headers such as red_mean, red_sd and blue_mean split too, but never form a triangle."""
    pairs = pair_headers(headers)
    partners = defaultdict(set)
    for first, second in pairs.values():
        partners[first].add(second)
        partners[second].add(first)
    return any(
        re.search(_VERSUS, header) or (partners[a] & partners[b]) - {a, b}
        for header, (a, b) in pairs.items()
    )


def unsplit_headers(headers: Iterable[str], pairs: Pairs) -> list[str]:
    """Those that start or end with a stimulus but have no clear middle, as "sea_lion_cat"."""
    stimuli = "|".join({re.escape(label) for pair in pairs.values() for label in pair})
    paired = re.compile(rf"^({stimuli})[\W_].+[\W_]|[\W_].+[\W_]({stimuli})$")
    others = (header for header in headers if header not in pairs and paired.search(header))
    return [header for header in others if not any(pair in header for pair in pairs)]


def _split_at(mark: str, headers: list[str]) -> Pairs:
    halves = {header: [part.strip() for part in re.split(mark, header)] for header in headers}
    pairs = {
        header: (parts[0], parts[1])
        for header, parts in halves.items()
        if len(parts) == 2 and all(parts) and "rt" not in map(str.casefold, parts)
    }
    recurring = _recurring(pairs)
    linked = {header: pair for header, pair in pairs.items() if recurring.intersection(pair)}
    # A list of word pairs may use every word once. Elsewhere, "age/sex" is no pair.
    return linked if mark in _WORD_MARKS or len(linked) > 0.8 * len(pairs) else pairs


def _recurring(pairs: Pairs) -> set[str]:
    """The labels that are paired with two or more others of which the same is true."""
    left = list(pairs.values())
    while True:
        counts = Counter(label for pair in left for label in pair)
        kept = [pair for pair in left if min(counts[label] for label in pair) > 1]
        if len(kept) == len(left):
            return set(counts)
        left = kept
