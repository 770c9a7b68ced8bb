from collections import defaultdict

import publishing
import pytest

_ROWS_OF = {"drop-in": publishing.function_rows, "growth": publishing.growth_rows}
_tables = defaultdict(list)


@pytest.fixture
def record():
    """Add a row to a table of the docs, for a measurement that is not a race."""
    return lambda table, row: _tables[table].append(row)


def pytest_terminal_summary(terminalreporter, exitstatus, config):
    session = config._benchmarksession
    races = defaultdict(dict)
    for timing in session.benchmarks:
        if timing and "table" in (info := timing.extra_info):
            seconds, _ = races[info["table"]].setdefault(timing.group, ({}, info["goals"]))
            seconds[info["contender"]] = timing.stats.min
    for name, table in races.items():
        _tables[name] += _ROWS_OF.get(name, publishing.race_rows)(table)
    _tables["headline"] += publishing.headline_rows(races["main"])
    texts = {name: publishing.markdown(rows) for name, rows in _tables.items() if rows}
    for name, text in texts.items():
        terminalreporter.write(f"\n{name}\n{text}")
    # The docs quote one whole run in which every answer was right.
    if exitstatus == 0 and config.args == ["benchmarks"] and not config.option.keyword:
        cpu = session.machine_info["cpu"].get("brand_raw", "unnamed processor")
        for name, text in (texts | {"machine": publishing.machine(cpu)}).items():
            publishing.write_into_docs(name, text)
        publishing.plot(races["main"])
