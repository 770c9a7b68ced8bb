"""The commands. Each passes its flags to the function of the same name."""

import sys

import typer

from crosstally._cli import flags
from crosstally._cli.arguments import with_default_level
from crosstally._cli.running import exit_without_output, run

app = typer.Typer(
    help="Score response logs against human raters, and choose between clusterings.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback()
def _before_any_command(version: flags.Version = False) -> None:
    pass


@app.command(short_help="Score predictions against the truth.")
def score(
    source: flags.Logs,
    truth: flags.Truth,
    predicted: flags.Predicted,
    by: flags.By = None,
    metrics: flags.Metrics = None,
    labels: flags.Labels = None,
    weight: flags.Weight = None,
    mean_over: flags.MeanOver = None,
    invalid: flags.Invalid = "error",
    map: flags.Map = None,
    round: flags.Round = False,
    join: flags.Join = None,
    on: flags.On = None,
    join_columns: flags.JoinColumns = None,
    as_text: flags.AsText = False,
    ci: flags.Ci = None,
    unit: flags.Unit = None,
    resamples: flags.Resamples = 2000,
    seed: flags.Seed = 0,
    baseline: flags.Baseline = None,
    require: flags.Require = None,
    save: flags.Save = None,
    format: flags.OutputFormat = flags.Format.TABLE,
    html: flags.Html = None,
    threads: flags.Threads = None,
    scheduler: flags.Scheduler = None,
    missing: flags.Missing = None,
    columns: flags.Columns = None,
    separator: flags.Separator = None,
    quote: flags.Quote = None,
    escape: flags.Escape = None,
    decimal: flags.DecimalMark = None,
    encoding: flags.Encoding = None,
) -> None:
    """Score prediction columns against the truth, in one pass over the log."""
    run("score", locals())


@app.command(short_help="Choose between clusterings.")
def clusters(
    source: flags.Logs,
    features: flags.Features,
    assignments: flags.Assignments,
    by: flags.Split = None,
    train: flags.Train = None,
    min_kappa: flags.MinKappa = 0.8,
    noise: flags.Noise = None,
    invalid: flags.InvalidRows = "error",
    require: flags.ClusterRules = None,
    format: flags.OutputFormat = flags.Format.TABLE,
    html: flags.Html = None,
    threads: flags.Threads = None,
    scheduler: flags.Scheduler = None,
    missing: flags.Missing = None,
    columns: flags.Columns = None,
    separator: flags.Separator = None,
    quote: flags.Quote = None,
    escape: flags.Escape = None,
    decimal: flags.DecimalMark = None,
    encoding: flags.Encoding = None,
) -> None:
    """Select the clustering with the lowest Davies-Bouldin index on which methods agree."""
    run("clusters", locals())


@app.command()
def merge(
    source: flags.Saved,
    metrics: flags.Metrics = None,
    mean_over: flags.MeanOver = None,
    ci: flags.Ci = None,
    unit: flags.Unit = None,
    resamples: flags.Resamples = 2000,
    seed: flags.Seed = 0,
    baseline: flags.Baseline = None,
    require: flags.Require = None,
    save: flags.Save = None,
    format: flags.OutputFormat = flags.Format.TABLE,
    html: flags.Html = None,
    threads: flags.Threads = None,
) -> None:
    """Score saved tallies as one log. --unit and --baseline can only repeat what was saved."""
    run("merge", locals())


def main() -> None:
    try:
        try:
            app(with_default_level(sys.argv[1:]), prog_name="crosstally")
        finally:
            sys.stdout.flush()
    except OSError as error:  # From writing the help, or a message.
        exit_without_output(error)
