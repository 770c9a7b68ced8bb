"""The commands. Each passes its flags to the function of the same name."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from crosstally._cli import flags
from crosstally._cli.flags import Flag, Flags
from crosstally._cli.running import exit_without_output, run
from crosstally._version import __version__


class Command(NamedTuple):
    summary: str
    source: Flag
    sections: dict[str, Flags]  # By their headings in the help.

    @property
    def flags(self) -> Flags:
        return {name: flag for section in self.sections.values() for name, flag in section.items()}


COMMANDS = {
    "score": Command(
        "Score predictions against the truth, or average columns of values.",
        flags.LOGS,
        {
            "What to score": flags.SUBJECTS,
            "Validating an engine": flags.STUDY,
            "Groups and weights": flags.GROUPS,
            "Figures and gates": flags.FIGURES | flags.GATES | flags.MIN_N,
            "Intervals": flags.INTERVALS,
            "Rows and cells": flags.ROWS | flags.CELLS,
            "A second file": flags.JOIN,
            "Reading files": flags.TEXT,
            "Output": flags.OUTPUT | flags.SAVE,
            "Running": flags.RUNNING,
        },
    ),
    "compare": Command(
        "Pair benchmark runs by question, for a leaderboard, the regressions and a verdict.",
        flags.LOGS,
        {
            "Runs and questions": flags.RUNS,
            "Figures and gates": flags.CONTEST | flags.RUN_FIGURES | flags.GATES,
            "Intervals": flags.RUN_INTERVALS,
            "Rows and cells": flags.ROWS | flags.CELLS,
            "A second file": flags.JOIN,
            "Reading files": flags.TEXT,
            "Output": flags.OUTPUT | flags.SAVE,
            "Running": flags.RUNNING,
        },
    ),
    "raters": Command(
        "Measure how well many raters agree.",
        flags.LOGS,
        {
            "Raters and ratings": flags.RATINGS,
            "Groups and weights": flags.GROUPS,
            "Figures and gates": flags.RATER_FIGURES | flags.MIN_N,
            "Intervals": flags.ROBUST_INTERVALS,
            "Rows and cells": flags.ROWS | flags.RATER_CELLS,
            "A second file": flags.JOIN,
            "Reading files": flags.TEXT,
            "Output": flags.OUTPUT | flags.SAVE,
            "Running": flags.RUNNING,
        },
    ),
    "clusters": Command(
        "Select the clustering with the lowest Davies-Bouldin index on which methods agree.",
        flags.LOGS,
        {
            "What to judge": flags.CLUSTERINGS,
            "Selection and gates": flags.SELECTION,
            "Intervals of cluster_kappa": flags.CLUSTER_INTERVALS,
            "Rows and cells": flags.ROWS | flags.CLUSTER_CELLS,
            "A second file": flags.JOIN,
            "Reading files": flags.TEXT,
            "Output": flags.OUTPUT,
            "Running": flags.RUNNING,
        },
    ),
    "merge": Command(
        "Add up tallies that score, compare or raters saved, and give the results of one log.",
        Flag("SAVED", "Files from --save."),
        {
            "Figures and gates": flags.FIGURES
            | flags.RUN_FIGURES
            | flags.DISTANCES
            | flags.GATES
            | flags.MIN_N,
            "Intervals": flags.INTERVALS,
            "Output": flags.OUTPUT | flags.SAVE,
            "Running": flags.THREADS,
        },
    ),
}


# The help of each --no-NAME, which sets the keyword NAME to False.
_OPPOSITES = {"standardize": "Judge the features as they are, even if one outweighs the rest."}


class _Parser(argparse.ArgumentParser):
    def _print_message(self, message: str, file: Any = None) -> None:
        (file or sys.stderr).write(message)  # argparse would pass over a full disk.


class _StoreOnce(argparse.Action):
    """argparse would keep the last of several values, and drop the others without a word."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: Any, value: Any, flag: str | None = None
    ) -> None:
        if self.nargs == 0:
            value = self.const
        if (earlier := getattr(namespace, self.dest, value)) != value and earlier is not value:
            if self.nargs == 0:
                parser.error(f"{flag} contradicts an earlier flag")
            parser.error(f"{flag} takes one value, but was given {earlier} and {value}")
        setattr(namespace, self.dest, value)


def main() -> None:
    try:
        try:
            sys.exit(_run(sys.argv[1:]))
        finally:
            sys.stdout.flush()
    except OSError as error:  # From writing the help, or a message.
        exit_without_output(error)


def _run(arguments: Sequence[str]) -> int:
    if not arguments or arguments[0] not in COMMANDS:
        overview = _overview()
        overview.parse_args(arguments[:1] or ["--help"])
    name, command = arguments[0], COMMANDS[arguments[0]]
    options = vars(
        _parser(name).parse_intermixed_args(_with_values_attached(arguments[1:], command))
    )
    for keyword, flag in command.flags.items():
        if flag.is_comma_list and keyword in options:
            options[keyword] = ",".join(options[keyword]) or None
    return run(name, options)


def _overview() -> _Parser:
    parser = _Parser(
        "crosstally",
        description="Score response logs, compare benchmark runs, check raters, and choose between "
        "clusterings.",
    )
    parser.add_argument("--version", action="version", version=f"crosstally {__version__}")
    commands = parser.add_subparsers(title="Commands", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        commands.add_parser(name, help=command.summary)
    return parser


def _parser(name: str) -> _Parser:
    command = COMMANDS[name]
    usage = f"crosstally {name} {command.source.metavar}... [OPTIONS]"
    settings: dict[str, Any] = {"allow_abbrev": False, "argument_default": argparse.SUPPRESS}
    parser = _Parser(f"crosstally {name}", usage, command.summary, **settings)
    parser.add_argument(
        "source", nargs="+", metavar=command.source.metavar, help=command.source.help
    )
    for heading, section in command.sections.items():
        group = parser.add_argument_group(heading)
        for keyword, flag in section.items():
            if flag.type is bool:
                settings = {"action": _StoreOnce, "nargs": 0, "const": True}
            elif flag.type is list or flag.is_comma_list:
                settings = {"action": "append", "metavar": flag.metavar}
            else:
                settings = {"action": _StoreOnce, "type": flag.type, "metavar": flag.metavar}
            text = flag.help.replace("%", "%%")
            group.add_argument(_spelled(keyword), help=text, required=flag.is_required, **settings)
            if keyword in _OPPOSITES:
                settings |= {"dest": keyword, "const": False, "help": _OPPOSITES[keyword]}
                group.add_argument(_spelled(f"no_{keyword}"), **settings)
    return parser


def _with_values_attached(arguments: Sequence[str], command: Command) -> list[str]:
    """A value may start with a dash, as `--missing -9,-1` does, and `--ci` may go without one."""
    takes_value = {_spelled(name) for name, flag in command.flags.items() if flag.type is not bool}
    attached, rest = [], list(arguments)
    while rest and rest[0] != "--":
        argument = rest.pop(0)
        if argument == "--ci" and not (rest and _is_number(rest[0])):
            argument = "--ci=0.95"
        elif argument in takes_value and rest:
            argument = f"{argument}={rest.pop(0)}"
        attached.append(argument)
    return attached + rest


def _spelled(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def _is_number(text: str) -> bool:
    try:
        float(text.removesuffix("%"))
    except ValueError:
        return False
    return True
