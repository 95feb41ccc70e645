"""Which texts mean "missing", and which spellings mean the same level."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from errscope.tables.columns import as_number

# Nobody names a level like this.
_ALWAYS_MARKERS = frozenset(
    {"", "?", "n/a", "#n/a", "#na", "<na>", "nan", "nat", "null", "(null)", "\\n"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# These can be levels, but not among numbers or dates.
NUMBER_MARKERS = _ALWAYS_MARKERS.union(
    ["na", "n.a.", "none", "nil", "missing", "unknown", "-", "--", "---", "–", "—", ".", ".."],
    ["inf", "-inf", "+inf", "infinity", "-infinity"],
)


def level_markers(markers: Iterable[str], others: Sequence[str]) -> list[str]:
    """Those of the possible markers that mean "missing" in a category with these other levels."""
    # Beside EU or APAC, NA is North America.
    among_codes = any(
        re.fullmatch("[A-Z]{2,3}|(?i:apac|emea|latam|europe|asia)", level)
        and level not in ("NO", "YES")
        for level in others[:1000]
    )
    return [
        text
        for text in markers
        if (text.casefold() in _ALWAYS_MARKERS and text not in ("Nan", "Nat", "NAT"))
        or (text == "NA" and not among_codes)
    ]


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def case_variants(levels: Sequence[str]) -> dict[str, str]:
    """Map each level that differs only in case or spacing to the first that is spelled like it."""
    first: dict[str, str] = {}
    variants = {}
    for level in levels:
        key = fold(level)
        # Case is all that tells `a` from `A`, or the genotype `Bb` from `bb`.
        if len(set(key)) > 1 and first.setdefault(key, level) != level:
            variants[level] = first[key]
    return variants


def _loosely(text: str) -> Hashable:
    bare = fold(text).lstrip("'\"").rstrip(".'\" ")
    number = as_number(bare)
    return bare if number is None or not math.isfinite(number) else number


def _as_truth(text: str) -> Hashable:
    bare = _loosely(text)
    return {"true": 1.0, "false": 0.0}.get(bare, bare) if isinstance(bare, str) else bare


def match_spellings(
    found: Iterable[str], known: Sequence[str], keep_case: bool = False
) -> dict[str, str]:
    """Map each new spelling to the known level that it can only mean, if there is one."""
    unmatched = set(found).difference(known)
    matches: dict[str, str] = {}
    keys: tuple[Callable[[str], Hashable], ...] = (fold, _loosely, _as_truth)
    for key in keys if unmatched else ():
        meanings = defaultdict(list)
        for level in known:
            meanings[key(level)].append(level)
        for text in sorted(unmatched.difference(matches)):
            alike = meanings.get(key(text), [])
            if len(alike) == 1 and not (keep_case and alike[0].lower() == text.lower()):
                matches[text] = alike[0]
    return matches
