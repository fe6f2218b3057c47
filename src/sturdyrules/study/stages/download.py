"""Fetch a data set, read it, and keep it as a typed table."""

import gzip
from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal
from zipfile import BadZipFile, ZipFile

from sturdyrules.errors import InputError, did_you_mean, prefix_errors
from sturdyrules.evaluation.samples import Sample, labelled_rows, with_labels
from sturdyrules.files import file_checksum
from sturdyrules.io import read_training
from sturdyrules.io.cells import Texts
from sturdyrules.io.scoring import find_cells, read_labelled
from sturdyrules.io.source import counted
from sturdyrules.io.statistical import READERS
from sturdyrules.io.unpack import check_unpacked, data_members
from sturdyrules.io.workbook import WORKBOOKS
from sturdyrules.study.fetch import fetch, without_secrets
from sturdyrules.study.storage import write_json, write_sample
from sturdyrules.tables.table import Examples
from sturdyrules.tables.tally import InputTally
from sturdyrules.tables.uncertain import encode, to_examples


def run(table: str, about: str, **dataset: Any) -> None:
    sample, facts = load(**dataset)
    write_sample(table, sample)
    write_json(about, facts)


def load(
    source: Sequence[str],
    target: str | None = None,
    members: Sequence[str] = (),
    sha256: Sequence[str] = (),
    group: str | Literal[False] | None = None,
    time: str | None = None,
    test: Sequence[str] = (),
    **reading: Any,
) -> tuple[Sample, dict[str, Any]]:
    """Return a data set's rows, and the facts about it that the report quotes."""
    with TemporaryDirectory() as scratch:
        file, checksums = _assemble(source, members, sha256, Path(scratch, "source"), reading)
        # The dissertation counts constant columns among those that can go missing.
        training = read_training(
            file, target, group=group or None, time=time, keep_constant=True, **reading
        )
        sample, notes = Sample.of(training, to_examples(training.X, training.y)), training.notes
        if test:
            file, test_checksums = _assemble(test, (), (), Path(scratch, "test"), reading)
            sample = sample.with_test_rows(*_read_test(file, sample, reading, notes))
            checksums += test_checksums
    if group is False:
        sample = replace(sample, groups=None, group_name=None, group_labels=None)
    if training.weights is not None:
        sample = replace(sample, weights=None)
        notes.append("The study counts every row once, and does not use the weights.")
    examples = sample.examples
    return sample, {
        "rows": len(examples),
        "attributes": len(examples.values),
        "target": examples.target.name,
        "classes": examples.target.classes,
        "class_counts": examples.class_counts.tolist(),
        "group": sample.group_name,
        "kept_together": sample.describe_groups(),
        "sha256": checksums,
        "notes": notes,
    }


def _read_test(
    file: Path, train: Sample, reading: dict[str, Any], notes: list[str]
) -> tuple[Examples, list[str]]:
    """Read the fixed test rows as a model of the training rows would, and add to the notes.

    Also returns each row's cell in the column of the groups, or "".
    """
    schema, target, tally = train.examples.schema, train.examples.target, InputTally()
    # The schema remembers the types, and the test file may lack an ignored column.
    reading = {key: value for key, value in reading.items() if key != "types"}
    given, frame, labels, remarks = read_labelled(
        file, schema, target, range(len(schema.columns)), distributions=True, **reading
    )
    with prefix_errors(file.name):
        kept = labelled_rows(labels, target)
        table = encode(frame.iloc[kept], schema, tally=tally)
    if len(kept) < len(labels):
        remarks.append(f"Dropped {counted(len(labels) - len(kept), 'row')} without a class.")
    if absent := [name for name in schema.names if name not in frame]:
        remarks.append(f"Absent, and so missing in every row: {', '.join(absent)}.")
    remarks += [
        f"{name}: {counted(n, 'cell')} not seen in training." for name, n in tally.unseen.items()
    ]
    notes += [f"Test table: {remark}" for remark in [f"{counted(len(kept), 'row')}.", *remarks]]
    groups = [""] * len(kept)
    if train.group_name and (cells := find_cells(given, train.group_name)) is not None:
        texts = Texts.of(cells.take(kept), [])
        groups = texts.spread(texts.values.to_pylist(), "").tolist()
    return with_labels(table, target, labels[kept]), groups


def _assemble(
    sources: Sequence[str],
    members: Sequence[str],
    sha256: Sequence[str],
    scratch: Path,
    reading: dict[str, Any],
) -> tuple[Path, list[str]]:
    """Return one file that holds a table's parts, and the checksum of each source."""
    scratch.mkdir()
    files = [fetch(where, scratch / str(i)) for i, where in enumerate(sources)]
    checksums = [file_checksum(file) for file in files]
    for where, found, expected in zip(sources, checksums, sha256, strict=False):
        if found != expected.lower():
            raise InputError(f"{without_secrets(where)} is cut or altered: its sha256 is {found}")
    parts = [part for file in files for part in _unzip(file, members, scratch)]
    has_header = reading.get("header", "columns" not in reading)
    return parts[0] if len(parts) == 1 else _join(parts, scratch, has_header), checksums


def _unzip(file: Path, members: Sequence[str], scratch: Path) -> list[Path]:
    if not members and file.suffix.lower() != ".zip":
        return [file]
    try:
        with ZipFile(file) as archive:
            names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
            if not members:
                members = [entry.filename for entry in data_members(archive)] or names
                if len(members) != 1:
                    raise InputError(f'{file.name} needs "members". {did_you_mean("", names)}')
            for absent in set(members) - set(names):
                raise InputError(f'{file.name} has no "{absent}". {did_you_mean(absent, names)}')
            for entry in map(archive.getinfo, members):
                check_unpacked(file, entry.file_size, entry.compress_size)
            folder = scratch / f"unzipped-{len(list(scratch.iterdir()))}"
            return [Path(archive.extract(member, folder)) for member in members]
    except BadZipFile as error:
        raise InputError(f"{file.name} is cut, or is no zip archive: {error}") from None


def _join(parts: list[Path], scratch: Path, has_header: bool) -> Path:
    """Put parts of a text table end to end, keeping a header that they share only once."""
    whole = scratch / parts[0].name.removesuffix(".gz")
    if whole.suffix.lower() in (*WORKBOOKS, *READERS, ".parquet", ".pq", ".arff"):
        raise InputError(f"only plain text tables can come in parts, not {parts[0].name}")
    texts = [
        gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in parts
    ]
    first, *others = (text.removeprefix(BOM_UTF8).splitlines() for text in texts)
    for part, lines in zip(parts[1:], others, strict=True):
        if has_header and lines[:1] != first[:1]:
            raise InputError(f'{part.name} has another header; if none has one, give "columns"')
        first += lines[1:] if has_header else lines
    whole.write_bytes(b"\n".join(first) + b"\n")
    return whole
