"""A command's log and its joined file, opened as the options say."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from crosstally._encoding.key_rules import KeyRules
from crosstally._encoding.rules import WRONG, CellRules
from crosstally._errors import InputError
from crosstally._kernels.pool import thread_count
from crosstally._kinds.given import header_names, names_in, one_name
from crosstally._options import Options
from crosstally._sources.join import Join, Lookup
from crosstally._sources.names import matches
from crosstally._sources.sources import Source, open_source
from crosstally._sources.text.dialect import Dialect


class Inputs:
    """Nothing is opened until it is needed, so that bad options are refused first."""

    def __init__(self, source: Any, options: Options, reread_because: str | None = None) -> None:
        """`reread_because` says why a stream, which can be read only once, will not do."""
        reading = options.reading
        self._source, self._options, self._reread_because = source, options, reread_because
        if reading.scheduler is not None:
            self._reread_because = reread_because or "Workers must read the log themselves"
        columns = header_names(reading.columns, "--columns")
        rules = CellRules.from_options(options.cells, options.scoring)
        self._dialect = replace(
            Dialect.from_options(reading, options.cells, columns),
            truth=one_name(options.scoring.truth, "--truth"),
            labels=rules.label_set.allowed or frozenset(),
        )
        if (reading.join is None) != (not reading.on):
            raise InputError("--join and --on go together: a second file, and the key columns.")
        if reading.join is None and reading.join_columns is not None:
            raise InputError("--join-columns names the columns of --join, so it needs one.")

    @cached_property
    def log(self) -> Source:
        return open_source(self._source, self._dialect, self._reread_because)

    @cached_property
    def joined(self) -> Source | None:
        reading = self._options.reading
        if reading.join is None:
            return None
        columns = header_names(reading.join_columns, "--join-columns")
        return open_source(reading.join, replace(self._dialect, columns=columns, is_joined=True))

    @property
    def has_files(self) -> bool:
        entries = self._source if isinstance(self._source, list | tuple) else [self._source]
        return all(isinstance(entry, str | os.PathLike) for entry in entries)

    @property
    def files(self) -> frozenset[str]:
        return self.log.files | self.joined.files if self.joined else self.log.files

    def join(
        self,
        columns: Sequence[str],
        scored: Sequence[str],
        keys: Sequence[str],
        rules: CellRules,
        weight: str | None = None,
    ) -> Join | None:
        """Read the joined table. `keys` place a row, and `scored` may be in only one of the two."""
        if not self.joined:
            return None
        reading, invalid = self._options.reading, rules.invalid
        on = names_in(reading.on, "--on", self.column_names)
        key_rules = KeyRules.from_options(self._options.cells)
        lookup = Lookup.read(self.joined, on, columns, thread_count(reading.threads), key_rules)
        essential = {weight or ""}
        # A prediction that is absent must count as wrong, even if its group is then unknown.
        if invalid != "wrong" or not lookup.columns.keys() & {*scored} - {self._dialect.truth}:
            essential.update(keys)
        return Join(
            lookup,
            frozenset(scored),
            invalid != "error",
            frozenset(essential),
            WRONG not in rules.unavailable_flags,
        )

    def column_names(self, wanted: Sequence[str]) -> list[str]:
        of_log = self.log.column_names(wanted)
        joined = self.joined.column_names(wanted) if self.joined else []
        return of_log + [name for name in joined if not matches(name, of_log)]
