"""Headers that name a pair of stimuli, such as "cat vs dog" or "How alike? [cat - dog]"."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from bayessim.tables.cells import header_key, header_words
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import quote_some

type Pairs = dict[str, tuple[str, str]]

_VERSUS = r"(?i)[ _.-](?:vs\.?|versus)[ _.-]"
_PLAIN_MARKS = (_VERSUS, " - ", r"\|", "/", "&", ",", ":", "~", r"\+", "–")
_WORD_MARKS = (
    " and ",
    " to ",
    "__",
    "-",
    "_",
    r"\.",
    " ",
)  # which also join the words of other headers
_FEWEST = 3
_AROUND = ' \t\n\xa0"“”'
_TIMES = {"rt", "rts", "time", "times", "latency", "duration", "click", "submit", "ms", "timing"}
_MEASURE = re.compile(
    r"(?i)fam|freq|conf|typ|lik(e|ing)|known?|rating|score|mean|time|order|valence|arousal"
    r"|(familiar|frequen|confiden|typical|pleasant|prefer|intens|concrete|recogni|attractive)\w*"
)
_QUESTION_NUMBER = re.compile(r"(?i)(^|[\W_])Q(ID)?\d+(?![a-z])")


class Family(NamedTuple):
    """The headers that ask one thing of each pair."""

    name: str  # what they say besides the pair
    pairs: Pairs
    sure: bool  # otherwise they merely split in two, as Q1_2 and red_mean do


def pair_families(headers: Iterable[str]) -> list[Family]:
    every = [header for header in headers if re.search(r"[\W_]", header)]
    left, found = set(every), []
    affixed = sorted(_affixes(every).items(), key=lambda item: -len("".join(item[0])))
    affixed = [item for item in affixed if not _is_part_of_labels(*item[0], every)]
    for loosely in (False, True):
        for (before, after), own in affixed:
            cores = {h: h[len(before) : len(h) - len(after)] for h in own if h in left}
            split, mark = _best_split(cores.values())
            if not split:
                continue
            closes = _has_triangle(split) or (loosely and set(split) <= set(every))
            worded = re.search(r"[?:\[(] *$|\w \w+ \w+ ", before) and mark in _PLAIN_MARKS
            if closes or (loosely and worded):
                pairs = {h: split[core] for h, core in cores.items() if core in split}
                name = f"{before.rstrip(' _.-:[(')} {after.lstrip(' _.-])')}".strip(" ([)]")
                found.append(Family(name or "plain", pairs, not _are_numbered(pairs)))
                left -= pairs.keys()
    pairs, mark = _best_split(header for header in every if header in left)
    if pairs := _without_extensions(pairs):
        sure = mark == _VERSUS or _has_triangle(pairs) or (mark in _PLAIN_MARKS and _listed(pairs))
        found.append(Family("plain", pairs, sure and not _are_numbered(pairs)))
    return found


def the_ratings(families: Sequence[Family], table: Table, question: Any) -> Family:
    """The family that is left beside the times, or the one that the user has picked."""
    for family in families:
        if question is not None and header_key(family.name) == header_key(str(question)):
            table.confirmed.add("question")
            return family
    asked = [family for family in families if _TIMES.isdisjoint(header_words(family.name))]
    if len(asked) == 1:
        return asked[0]
    firsts = {next(iter(family.pairs)): family for family in asked or families}
    raise Unclear(
        f"{table.source} has several sets of columns for the pairs, such as {quote_some(firsts)}, "
        "and nothing says which holds the ratings.",
        [
            Reading(f"they are those like {header!r}", {"where": {"question": family.name}})
            for header, family in firsts.items()
        ],
    )


def refuse_measures(pairs: Pairs, table: Table) -> None:
    """Beside all pairs, oak_fam, elm_fam … have just the shape of one more stimulus."""
    firsts, seconds = map(set, zip(*pairs.values(), strict=True))
    measures = {label for label in firsts ^ seconds if _MEASURE.fullmatch(label)}
    found = [h for h, pair in pairs.items() if measures & {*pair} and not re.search(_VERSUS, h)]
    if len(found := [header for header in found if header not in table.confirmed]) > 1:
        raise Unclear(
            f"{table.source}: {quote_some(found)} would be read as pairs, but may each say "
            "something about one stimulus.",
            [
                Reading("they are no pairs", {"columns": dict.fromkeys(found, "ignore")}),
                Reading("they are pairs", {"columns": dict.fromkeys(found, "answers")}),
            ],
        )


def are_pairs(labels: Collection[str]) -> bool:
    """Whether a table's rows are labelled as pairs are, and not as stimuli."""
    return any(x.sure and len(x.pairs) > 0.8 * len(labels) for x in pair_families(labels))


def are_question_numbers(headers: Iterable[str]) -> bool:
    return sum(_QUESTION_NUMBER.search(header) is not None for header in headers) >= _FEWEST


def _are_numbered(pairs: Pairs) -> bool:
    """Q1_2, 2_Q1, Q1_2_3 and a whole grid of 1_1 to 4_3 number a survey's questions."""
    firsts, seconds = map(set, zip(*pairs.values(), strict=True))
    is_grid = firsts != seconds and len(pairs) == len(firsts) * len(seconds)
    if is_grid and all(map(str.isdecimal, firsts | seconds)):
        return True
    numbers = (h for h, pair in pairs.items() if any(map(str.isdecimal, pair)))
    return are_question_numbers(numbers)


def _affixes(headers: Collection[str]) -> dict[tuple[str, str], list[str]]:
    """The headers that share what stands before and after some middle."""

    def cuts(header: str) -> Iterator[int]:
        return (found.start() for found in re.finditer(r"[\W_]", header))

    starts = Counter(header[: i + 1] for header in headers for i in cuts(header))
    ends = Counter(header[i:] for header in headers for i in cuts(header))
    shared = defaultdict(list)
    for header in headers:
        befores = [x for i in cuts(header) if starts[x := header[: i + 1]] >= _FEWEST]
        afters = [x for i in cuts(header) if ends[x := header[i:]] >= _FEWEST]
        for before in ("", *befores):
            for after in ("", *afters):
                middle = header[len(before) : len(header) - len(after)]
                if (before or after) and re.search(r"[^\W_][\W_]+[^\W_]", middle):
                    shared[before, after].append(header)
    return {affix: own for affix, own in shared.items() if len(own) >= _FEWEST}


def _is_part_of_labels(before: str, after: str, headers: Collection[str]) -> bool:
    """In "light red vs light blue", what starts the header starts the second label too."""
    text = "\n".join(headers)
    return bool(
        (before and re.search(rf"(?:[^\w\n]|_){re.escape(before)}", text))
        or (after and re.search(rf"{re.escape(after)}(?:[^\w\n]|_).", text) and after != "?")
    )


def _best_split(headers: Iterable[str]) -> tuple[Pairs, str]:
    """Under the separator that explains most of them."""
    names = list(headers)
    text = "\n".join(names)
    marks = [mark for mark in (*_PLAIN_MARKS, *_WORD_MARKS) if re.search(mark, text)]
    found = ((_split_at(mark, names), mark) for mark in marks)
    best = max(found, key=lambda split: len(split[0]), default=({}, ""))
    return best if len(best[0]) >= _FEWEST else ({}, "")


def _has_triangle(pairs: Pairs) -> bool:
    """Headers such as red_mean, red_sd and blue_mean split too, but never form one."""
    partners = defaultdict(set)
    for first, second in pairs.values():
        partners[first].add(second)
        partners[second].add(first)
    return any((partners[a] & partners[b]) - {a, b} for a, b in pairs.values() if a != b)


def _listed(pairs: Pairs) -> bool:
    """Whether each label occurs once, or some on both sides: unlike blocks by questions."""
    firsts, seconds = map(set, zip(*pairs.values(), strict=True))
    return len(firsts) == len(seconds) == len(pairs) or bool(firsts & seconds)


def _without_extensions(pairs: Pairs) -> Pairs:
    """Beside "cat vs dog", a lone "cat vs dog RT" brings no new stimulus."""
    longer = {h for h in pairs if any(h[: m.start()] in pairs for m in re.finditer(r"[\W_]", h))}
    known = {label for header in pairs.keys() - longer for label in pairs[header]}
    return {header: pair for header, pair in pairs.items() if known.issuperset(pair)}


def unsplit_headers(headers: Iterable[str], pairs: Pairs) -> list[str]:
    """Those that start or end with a stimulus but have no clear middle, as "sea_lion_cat"."""
    stimuli = "|".join({re.escape(label) for pair in pairs.values() for label in pair})
    paired = re.compile(rf"^({stimuli})[\W_].+[\W_]|[\W_].+[\W_]({stimuli})$")
    others = (header for header in headers if header not in pairs and paired.search(header))
    return [header for header in others if not any(pair in header for pair in pairs)]


def _split_at(mark: str, headers: list[str]) -> Pairs:
    halves = {
        header: [part.strip(_AROUND) for part in re.split(mark, header)] for header in headers
    }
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
