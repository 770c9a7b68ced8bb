"""The commands. Each passes its flags to the function of the same name."""

import inspect
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from crosstally._cli import flags
from crosstally._cli.arguments import with_default_level
from crosstally._cli.flags import Flag, Flags
from crosstally._cli.running import exit_without_output, run
from crosstally._version import __version__

app = typer.Typer(
    help="Score response logs against human raters, and choose between clusterings.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"crosstally {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


class _WithHeadings(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                heading = getattr(parameter, "rich_help_panel", None) or "Help"
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


def _command(name: str, summary: str, source: Flag, sections: dict[str, Flags]) -> None:
    """Typer reads a command's flags from the signature of its function."""
    known = {keyword: flag for section in sections.values() for keyword, flag in section.items()}

    def command(**given: Any) -> None:
        options = {key: x for key, x in given.items() if x not in (None, []) and x is not False}
        for keyword, flag in known.items():
            if flag.is_comma_list and keyword in options:
                options[keyword] = ",".join(options[keyword]) or None
        run(name, options)

    argument = typer.Argument(metavar=source.metavar, help=source.help, rich_help_panel="Input")
    parameters = [_parameter("source", Annotated[list[str], argument], inspect.Parameter.empty)]
    for heading, section in sections.items():
        for keyword, flag in section.items():
            spelled = "--" + keyword.replace("_", "-")
            option = typer.Option(
                spelled, metavar=flag.metavar, help=flag.help, rich_help_panel=heading
            )
            kind: Any = (list[str] if flag.is_comma_list else flag.type) | None
            default = inspect.Parameter.empty if flag.is_required else None
            parameters.append(_parameter(keyword, Annotated[kind, option], default))
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(
        name,
        cls=_WithHeadings,
        help=summary,
        short_help=summary.partition(". ")[0].rstrip(".") + ".",
    )(command)


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default
    )


_command(
    "score",
    "Score predictions against the truth, or average columns of values. The log is read once.",
    Flag("LOG...", flags.LOGS),
    {
        "What to score": flags.SUBJECTS,
        "Figures and gates": flags.FIGURES | flags.GATES,
        "Intervals": flags.INTERVALS,
        "Rows and cells": flags.ROWS | flags.CELLS,
        "A second file": flags.JOIN,
        "Text files": flags.TEXT,
        "Output": flags.OUTPUT | flags.SAVE,
        "Running": flags.RUNNING,
    },
)
_command(
    "clusters",
    "Choose between clusterings. It selects the lowest Davies-Bouldin on which methods agree.",
    Flag("LOG...", flags.LOGS),
    {
        "What to judge": flags.CLUSTERINGS,
        "Selection and gates": flags.SELECTION,
        "Rows and cells": flags.ROWS | flags.CLUSTER_CELLS,
        "Text files": flags.TEXT,
        "Output": flags.OUTPUT,
        "Running": flags.RUNNING,
    },
)
_command(
    "merge",
    "Score saved tallies as one log. --unit and --baseline can only repeat what was saved.",
    Flag("SAVED...", "Files from --save."),
    {
        "Figures and gates": flags.FIGURES | flags.GATES,
        "Intervals": flags.INTERVALS,
        "Output": flags.OUTPUT | flags.SAVE,
        "Running": flags.THREADS,
    },
)


def main() -> None:
    try:
        try:
            app(with_default_level(sys.argv[1:]), prog_name="crosstally")
        finally:
            sys.stdout.flush()
    except OSError as error:  # From writing the help, or a message.
        exit_without_output(error)
