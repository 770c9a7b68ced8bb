"""Which spellings probably stand for the same label or key."""

import unicodedata


def folded_spelling(text: str) -> str:
    """What `--ignore-case` compares: the text without case, letter width or a final full stop."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    text = text.casefold()
    # A text that is only a full stop, or ends in an ellipsis, keeps it.
    if len(text) > 1 and text[-1] in ".。" and text[-2] not in ".。":
        return text[:-1].rstrip()
    return text
