"""A command's log and its joined file, opened as the options say."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from crosstally._commands.options import header_names, names_in, one_name
from crosstally._encoding.key_rules import KeyRules
from crosstally._encoding.rules import WRONG, CellRules
from crosstally._errors import InputError
from crosstally._kernels.pool import thread_count
from crosstally._sources.join import Join, Lookup
from crosstally._sources.names import matches
from crosstally._sources.sources import Source, open_source
from crosstally._sources.text.dialect import Dialect


class Inputs:
    """Nothing is opened until it is needed, so that bad options are refused first."""

    def __init__(self, options: Mapping[str, Any], reread_because: str | None = None) -> None:
        self._options = options
        self._reread_because = reread_because
        if options["scheduler"] is not None:
            self._reread_because = reread_because or "Workers must read the log themselves"
        dialect = Dialect.from_options(options, header_names(options["columns"], "--columns"))
        truth, rules = one_name(options.get("truth"), "--truth"), CellRules.from_options(options)
        self._dialect = replace(dialect, truth=truth, labels=rules.label_set.allowed or frozenset())
        if (options.get("join") is None) != (not options.get("on")):
            raise InputError("--join and --on go together: a second file, and the key columns.")
        if options.get("join") is None and options.get("join_columns") is not None:
            raise InputError("--join-columns names the columns of --join, so it needs one.")

    @cached_property
    def log(self) -> Source:
        return open_source(self._options["source"], self._dialect, self._reread_because)

    @cached_property
    def joined(self) -> Source | None:
        if self._options.get("join") is None:
            return None
        columns = header_names(self._options["join_columns"], "--join-columns")
        dialect = replace(self._dialect, columns=columns, is_joined=True)
        return open_source(self._options["join"], dialect)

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
        on, invalid = (
            names_in(self._options["on"], "--on", self.column_names),
            self._options["invalid"],
        )
        lookup = Lookup.read(
            self.joined,
            on,
            columns,
            thread_count(self._options["threads"]),
            KeyRules.from_options(self._options),
        )
        essential = {weight or ""}
        # A prediction that is absent must count as wrong, even if its group is then unknown.
        if invalid != "wrong" or not lookup.columns.keys() & {*scored} - {self._dialect.truth}:
            essential.update(keys)
        return Join(
            lookup,
            frozenset(scored),
            invalid != "error",
            frozenset(essential),
            WRONG not in rules.lacks,
        )

    def column_names(self, wanted: Sequence[str]) -> list[str]:
        own = self.log.column_names(wanted)
        joined = self.joined.column_names(wanted) if self.joined else []
        return own + [name for name in joined if not matches(name, own)]
