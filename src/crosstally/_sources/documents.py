"""JSON documents that hold their rows in a list, and Inspect's `.eval` archives of them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from crosstally._errors import InputError, listing, shown, suggestion
from crosstally._sources.eval_archives import ARCHIVE_ERRORS, Archive
from crosstally._sources.fields import cells_at, name_of, record_paths
from crosstally._sources.files import File
from crosstally._sources.names import folded, matches
from crosstally._sources.parts import Piece, no_rows
from crosstally._sources.tables import Records
from crosstally._sources.text.lines import decoded

LARGEST_DOCUMENT = 256 << 20
# These are most of a sample, so they are kept only on request.
_TRANSCRIPTS = ("messages", "events", "attachments")


@dataclass(frozen=True)
class Document:
    """A parsed JSON document. A column that its records lack is looked up around them."""

    name: str
    contents: Any
    records_at: str | None
    invalid: str  # What --invalid says, which decides about a run that did not finish.

    @classmethod
    def parse(cls, name: str, text: bytes, records_at: str | None, invalid: str) -> "Document":
        return cls(name, _parsed(text, name), records_at, invalid)

    def names(self, wanted: Sequence[str]) -> list[str]:
        in_records = Records(self._records(), self.name).names(wanted)
        return [
            *in_records,
            *(name for name in self._constants(wanted) if not matches(name, in_records)),
        ]

    def pieces(self, columns: Sequence[str], size: float) -> Iterator[Piece]:
        if self._is_unfinished and self.invalid == "error":
            raise InputError(
                f"{self.name}: its run has the status {shown(self.contents['status'])}, so it may "
                "lack samples. Score those that it has with --invalid drop, or count the others "
                "as wrong with --invalid wrong."
            )
        records = self._records()
        in_records, constants = Records(records, self.name).names(columns), self._constants(columns)
        added = {}
        for name in columns:
            if not matches(name, in_records) and (positions := matches(name, list(constants))):
                added[name] = list(constants.values())[positions[0]]
        if not records:
            yield no_rows(constants=added)
            return
        rows = [{**record, **added} for record in records] if added else records
        for piece in Records(rows, self.name).pieces(columns):
            yield piece._replace(size=size * piece.size / len(rows))

    @property
    def _is_inspect_log(self) -> bool:
        contents = self.contents if isinstance(self.contents, dict) else {}
        return isinstance(contents.get("eval"), dict) and "status" in contents

    @property
    def _is_unfinished(self) -> bool:
        return self._is_inspect_log and self.contents["status"] != "success"

    def _records(self) -> list[Any]:
        if not (self._is_inspect_log and self.records_at == "samples"):
            return self._listed_records()
        samples = self._listed_records() if self.contents.get("samples") else []
        if self._is_unfinished and self.invalid == "wrong":
            return samples + _lacking_samples(self.contents["eval"], samples)
        return samples

    def _listed_records(self) -> list[Any]:
        records = self.contents
        if isinstance(records, dict):
            paths = {
                name_of(path): path for path in record_paths([records], [self.records_at or ""])
            }
            values = {name: cells_at([records], path)[0] for name, path in paths.items()}
            lists = [
                name
                for name, x in values.items()
                if isinstance(x, list) and any(isinstance(y, dict) for y in x)
            ]
            if self.records_at is None:
                refuse_pandas_layout(self.name, records, list(records))
                raise InputError(
                    f"{self.name} is one JSON document, not a row on each line. Name the list that "
                    f"holds its rows with --records. It has: {listing(lists) or 'none'}."
                )
            if not isinstance(records := values.get(self.records_at), list):
                raise InputError(
                    f"{self.name} has no list {shown(self.records_at)} for --records. "
                    + suggestion(self.records_at, lists)
                )
        for number, record in enumerate(records if isinstance(records, list) else [records], 1):
            if not isinstance(record, dict):
                raise InputError(
                    f"{self.name}, row {number}: {shown(record)} is not a JSON object."
                )
        return records  # type: ignore[no-any-return]

    def _constants(self, wanted: Sequence[str]) -> dict[str, Any]:
        paths = record_paths([self.contents], wanted) if isinstance(self.contents, dict) else []
        return {name_of(path): cells_at([self.contents], path)[0] for path in paths}


def _lacking_samples(header: dict[str, Any], samples: list[Any]) -> list[dict[str, Any]]:
    """The samples that an Inspect log's header lists, but that were never written."""
    [ids] = cells_at([header], ("dataset", "sample_ids"))
    [epochs] = cells_at([header], ("config", "epochs"))
    written = {(str(sample.get("id")), str(sample.get("epoch", 1))) for sample in samples}
    return [
        {"id": sample_id, "epoch": epoch}
        for epoch in range(1, (epochs if isinstance(epochs, int) else 1) + 1)
        for sample_id in (ids if isinstance(ids, list) else [])
        if (str(sample_id), str(epoch)) not in written
    ]


def refuse_pandas_layout(name: str, contents: dict[str, Any], wanted: Sequence[str]) -> None:
    """By default, `to_json` writes one object that maps each column to its cells by index."""
    columns = list(contents.values())
    if not columns or not all(
        isinstance(column, dict) and column.keys() == columns[0].keys() for column in columns
    ):
        return
    is_numbered = len(columns[0]) > 1 and all(map(str.isdecimal, columns[0]))
    if is_numbered or any(matches(column, list(contents)) for column in wanted):
        raise InputError(
            f"{name} is one JSON object of objects, as pandas' to_json writes by default, and "
            "not a list of rows. Save it with to_json(orient='records', lines=True)."
        )


@dataclass(frozen=True)
class EvalArchive:
    """A zip file with a header, and a member for each sample."""

    file: File
    invalid: str

    @property
    def size(self) -> int | None:
        return self.file.size

    def names(self, wanted: Sequence[str]) -> Sequence[str]:
        return self._document(wanted).names(wanted)

    def pieces(self, columns: Sequence[str]) -> Iterator[Piece]:
        return self._document(columns).pieces(columns, self.size or 0)

    def _document(self, wanted: Sequence[str]) -> Document:
        name = self.file.name
        unwanted = [
            key for key in _TRANSCRIPTS if not any(folded(x).startswith(key) for x in wanted)
        ]
        with self.file.opened() as raw:
            try:
                archive = Archive(raw)
                contents, samples = _parsed_member(archive, archive.header_name(), name), []
                for path in archive.sample_names():
                    sample = _parsed_member(archive, path, f"{name}, {path}")
                    if metadata := archive.metadata_name(path):
                        sample["metadata"] = _parsed_member(
                            archive, metadata, f"{name}, {metadata}"
                        )
                    samples.append({key: sample[key] for key in sample if key not in unwanted})
            except ARCHIVE_ERRORS as error:
                raise OSError(error) from error
        return Document(
            name, {"status": "started", **contents, "samples": samples}, "samples", self.invalid
        )


def _parsed_member(archive: Archive, path: str, name: str) -> Any:
    if archive.members[path].file_size > LARGEST_DOCUMENT:
        raise too_large(path)
    return _parsed(archive.read(path), name)


def too_large(name: str) -> InputError:
    return InputError(
        f"{name} is past the limit of {LARGEST_DOCUMENT >> 20} MB for one JSON document. Save its "
        "rows as JSON Lines, which may have any size."
    )


def _parsed(text: bytes, name: str) -> Any:
    try:
        return json.loads(decoded(text, name, 1))
    except (ValueError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{name} is cut off or is not valid JSON: {error}.") from None
