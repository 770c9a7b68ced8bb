"""Turn options as users write them into plain values."""

from collections.abc import Iterable
from typing import Any

from crosstally._errors import InputError, shown


def names_in(option: Any, flag: str, *, required: bool = False) -> tuple[str, ...]:
    """From a list of names, or from one text that has commas between them."""
    if option is None:
        option = ()
    elif isinstance(option, str):
        option = [name.strip() for name in option.split(",")]
    elif not isinstance(option, Iterable):
        option = [option]
    names = tuple(dict.fromkeys(map(str, option)))
    if "" in names or (required and not names):
        raise InputError(f"{flag} needs a name, but has an empty one.")
    return names


def one_name(option: Any, flag: str) -> str | None:
    if option is None:
        return None
    if isinstance(option, list | tuple) and len(option) == 1:
        option = option[0]
    if not isinstance(option, str | int) or option == "":
        raise InputError(f"{flag} takes one column name, not {shown(option)}.")
    return str(option)
