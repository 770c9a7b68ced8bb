"""`nox` runs the checks that every change must pass. `nox -l` lists the other sessions."""

from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"

PROJECT = nox.project.load_toml("pyproject.toml")


def install(session, group, target=".[dask]"):
    session.install("-e", target, *nox.project.dependency_groups(PROJECT, group))


@nox.session
def lint(session):
    """Check style and the order of imports between packages."""
    install(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports", "--no-cache")


@nox.session
def types(session):
    """Check the source's type annotations."""
    install(session, "types")
    session.run("mypy")


@nox.session
def tests(session):
    """Run the tests and the examples in docstrings."""
    install(session, "test")
    session.run("pytest", "-q", "-n", "auto", "--maxprocesses", "4", *session.posargs)


@nox.session
def sklearn(session):
    """Run scikit-learn's own installed tests on crosstally.metrics."""
    tools = Path("../shared/tools").resolve()
    if not (tools / "sklearn_swap.py").exists():
        session.skip("the plugin that swaps the functions is not beside this checkout")
    install(session, "test")
    environment = {
        "SWAP_MODULE": "crosstally.metrics",
        "SWAP_XFAIL": str(Path("tests/sklearn_expected_failures.txt").resolve()),
        "PYTHONPATH": str(tools),
    }
    suites = ["tests.test_classification", "tests.test_common", "cluster.tests"]
    session.chdir(session.create_tmp())
    # An empty configuration: these tests are not written for ours.
    Path("pytest.ini").touch()
    session.run(
        *(
            "pytest",
            "-q",
            "--disable-warnings",
            "-c",
            "pytest.ini",
            "-p",
            "sklearn_swap",
            "--pyargs",
        ),
        *(f"sklearn.metrics.{suite}" for suite in suites),
        env=environment,
    )


@nox.session(default=False)
def benchmarks(session):
    """Time crosstally, its peers and the floor, and rewrite the figures in docs/."""
    install(session, "benchmarks")
    session.run("pytest", "-q", "--benchmark-quiet", *(session.posargs or ["benchmarks"]))
