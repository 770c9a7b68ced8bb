"""Complete the docstrings of the commands from the declarations of their options."""

import inspect
import re
import textwrap
from collections.abc import Callable
from typing import Any, TypeVar

from crosstally._options.declared import OPTIONS

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PYTHON_TYPES = {bool: "bool", int: "int", float: "float", list: "str or list of str"}


def with_option_entries(function: _Function) -> _Function:
    """Replace the line `{options}` of the docstring by a numpydoc entry for each keyword."""
    if function.__doc__:  # `python -OO` removes docstrings.
        code = function.__code__
        keywords = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]
        entries = "\n".join(map(_entry, keywords))
        function.__doc__ = inspect.cleandoc(function.__doc__).replace("{options}", entries)
    return function


def _entry(keyword: str) -> str:
    option = OPTIONS[keyword]
    python_type = _PYTHON_TYPES.get(option.type, "str")
    if option.metavar.endswith(",...") or option.metavar == "LIST":
        python_type = "str or dict" if "=" in option.metavar else "str or list"
    elif option.metavar == "[LEVEL]":
        python_type = "bool or float"
    elif not option.has_flag:
        python_type = "callable"
    text = re.sub(r"--([a-z-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", option.help)
    lines = textwrap.wrap(text, 96, initial_indent="    ", subsequent_indent="    ")
    return "\n".join([f"{keyword} : {python_type}", *lines])
