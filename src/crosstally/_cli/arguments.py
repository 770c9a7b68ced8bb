"""What Typer cannot express: `--ci` may go without its level."""

from collections.abc import Sequence


def with_default_level(arguments: Sequence[str]) -> list[str]:
    filled = list(arguments)
    for at, argument in enumerate(filled):
        if argument == "--ci" and not _is_number("".join(filled[at + 1 : at + 2])):
            filled[at] = "--ci=0.95"
    return filled


def _is_number(text: str) -> bool:
    try:
        float(text.removesuffix("%"))
    except ValueError:
        return False
    return True
