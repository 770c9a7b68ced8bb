"""What the name of an assignment column, such as `kmeans_5`, says about its clustering."""

import re


def k_in_name(name: str) -> int | None:
    """The number that ends the name, which is taken as the number of clusters."""
    number = re.search(r"[0-9]+$", name)
    return int(number[0]) if number else None


def method_in_name(name: str) -> str:
    """The name without its final number, or "k" if nothing else is left."""
    return name.rstrip("0123456789").rstrip("_-.= ") or "k"
