"""Which spellings probably stand for the same label or key."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from crosstally._errors import listing, refuse_ambiguous

FOLDED_AWAY = "case, letter width, invisible characters or a final full stop"
# Control characters other than tabs and line breaks, the soft hyphen, zero-width characters, and
# marks of writing direction.
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
)


def folded_spelling(text: str) -> str:
    """Return the spelling that `--ignore-case` compares, without all that FOLDED_AWAY lists."""
    if not text.isprintable():
        text = _INVISIBLE.sub("", text).strip() or text  # It must not become a missing cell.
    if not text.isascii():
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    text = text.casefold()
    # A text that is only a full stop, or ends in an ellipsis, keeps it.
    if len(text) > 1 and text[-1] in ".。" and text[-2] not in ".。":
        return text[:-1].rstrip()
    return text


def refuse_lookalikes(labels: Iterable[object], truths: Iterable[object] | None = None) -> None:
    """Refuse labels that `--ignore-case` would join. With `truths`, only those like one of them."""
    spellings = defaultdict(list)
    for text in _texts(labels):
        spellings[folded_spelling(text)].append(text)
    wanted = spellings.keys() if truths is None else set(map(folded_spelling, _texts(truths)))
    if alike := [sorted(spellings[key]) for key in wanted if len(spellings[key]) > 1]:
        refuse_ambiguous(
            f"The labels {listing(min(alike))} differ only in {FOLDED_AWAY}. Score them as one "
            "with --ignore-case, or keep them apart with --as-text."
        )


def _texts(labels: Iterable[object]) -> set[str]:
    """Among text, booleans are words."""
    return {
        label if isinstance(label, str) else str(label).lower()
        for label in labels
        if isinstance(label, str | bool)
    }
