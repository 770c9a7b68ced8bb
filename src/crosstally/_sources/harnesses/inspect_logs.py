"""The header and the samples of an Inspect log, in either of its formats."""

import contextlib
import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from crosstally._errors import InputError
from crosstally._sources.documents import LARGEST_DOCUMENT
from crosstally._sources.eval_archives import ARCHIVE_ERRORS, Archive

# The index files of an eval set start otherwise.
_JSON_LOG_START = re.compile(rb'\s*\{(\s*"(version|status)"\s*:[^,{]*,)+\s*"eval"\s*:\s*\{')
_SUMMARY_TEXT_LENGTH = 5120  # Inspect's summaries keep this many characters of each text.


class Sample(NamedTuple):
    id: str
    epoch: int
    question: str | None
    scores: dict[str, Any]  # The value from each scorer.
    is_valid: bool  # It neither ended in an error nor was invalidated.


@contextlib.contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """The causes' own messages may quote the file, so they are left out."""
    try:
        yield
    except InputError:
        raise
    except (
        *ARCHIVE_ERRORS,
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        raise InputError(f"{path} is cut off or is not a valid Inspect log.") from None


def is_json_log(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return _JSON_LOG_START.match(file.read(512)) is not None
    except OSError:
        return False


def archive_header(path: Path) -> Any:
    with path.open("rb") as raw:
        archive = Archive(raw)
        return _parsed_member(archive, archive.header_name(), path)


def archive_samples(path: Path, has_invalidated: bool) -> list[Sample]:
    """The summaries are much smaller than the samples, but do not say which are invalidated."""
    with path.open("rb") as raw:
        archive = Archive(raw)
        names, summaries = archive.sample_names(), archive.members.get("summaries.json")
        if summaries and summaries.file_size <= LARGEST_DOCUMENT and not has_invalidated:
            samples = samples_of(_parsed_member(archive, summaries.filename, path))
            if len(samples) == len(names):
                return samples
        return samples_of(_parsed_member(archive, name, path) for name in names)


def _parsed_member(archive: Archive, name: str, path: Path) -> Any:
    if archive.members[name].file_size > LARGEST_DOCUMENT:
        raise InputError(
            f"{path} holds a JSON document past the limit of {LARGEST_DOCUMENT >> 20} MB."
        )
    return json.loads(archive.read(name))


def samples_of(records: Iterable[Any]) -> list[Sample]:
    """In the order of their epochs. If a sample was written again, the last counts."""
    samples = {}
    for record in records:
        sample = Sample(
            id=str(record["id"]),
            epoch=int(record.get("epoch", 1)),
            question=_question(record.get("input")),
            scores={name: x.get("value") for name, x in (record.get("scores") or {}).items()},
            is_valid=record.get("error") is None and record.get("invalidation") is None,
        )
        samples[sample.id, sample.epoch] = sample
    return sorted(samples.values(), key=lambda sample: sample.epoch)


def _question(sample_input: Any) -> str | None:
    """A hash of as much of the input as a summary keeps. Messages' ids differ between runs."""
    if sample_input is None:
        return None
    messages = [{"content": sample_input}] if isinstance(sample_input, str) else sample_input
    texts = []
    for message in messages:
        if isinstance(content := message["content"], str):
            texts.append(content)
        else:
            texts += [
                part["text"] if part["type"] == "text" else f"({part['type'].capitalize()})"
                for part in content
            ]
    joined = "\n".join(text[:_SUMMARY_TEXT_LENGTH] for text in texts)
    return hashlib.sha256(joined.encode(errors="surrogatepass")).hexdigest()[:16]
