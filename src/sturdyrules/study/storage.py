"""The files between stages. Tables are Arrow files, which `pandas.read_feather` opens."""

from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
import pyarrow as pa

from sturdyrules.arrays import Floats
from sturdyrules.evaluation.samples import Sample
from sturdyrules.files import FilePath, atomic, write_bytes
from sturdyrules.tables.names import as_text
from sturdyrules.tables.table import Examples, Schema, Target
from sturdyrules.tables.uncertain import UncertainExamples

Content = TypeVar("Content")
TABLE_ARRAYS = ("not_blank", "spread_of", "starts", "pieces")  # those that only some tables have


class _Header(NamedTuple):
    schema: Schema
    target: Target
    group_name: str | None
    group_labels: list[str] | None


def write_sample(path: FilePath, sample: Sample) -> None:
    """Write the attributes and classes as columns, and all else as the file's metadata."""
    examples = sample.examples
    columns = [
        pa.array(values) if column.categories is None else _coded(values, column.categories)
        for column, values in zip(examples.schema.columns, examples.values, strict=True)
    ]
    columns.append(_coded(examples.labels, tuple(map(as_text, examples.target.classes))))
    header = _Header(examples.schema, examples.target, sample.group_name, sample.group_labels)
    arrays = sample.arrays | {name: getattr(examples, name, None) for name in TABLE_ARRAYS}
    about = {name: _to_bytes(array) for name, array in arrays.items() if array is not None}
    about["sturdyrules"] = msgspec.json.encode(header)
    names = [*examples.schema.names, examples.target.name]
    batch = pa.record_batch(columns, names=names, metadata=about)
    with atomic(path) as scratch, pa.ipc.new_file(str(scratch), batch.schema) as file:
        file.write_batch(batch)


def read_sample(path: FilePath) -> Sample:
    content = pa.py_buffer(Path(path).read_bytes())  # a file would be read on another thread
    batch = pa.ipc.open_file(content).get_batch(0)
    about = {key.decode(): value for key, value in batch.schema.metadata.items()}
    header = _decode_header(about.pop("sturdyrules"))
    arrays = {name: np.load(BytesIO(value)) for name, value in about.items()}
    *columns, labels = (getattr(array, "indices", array) for array in batch.columns)
    examples = (UncertainExamples if "pieces" in arrays else Examples)(
        schema=header.schema,
        values=np.array([array.to_numpy(zero_copy_only=False) for array in columns], np.float64),
        target=header.target,
        labels=labels.to_numpy().astype(np.int64),
        **{name: arrays.pop(name) for name in TABLE_ARRAYS if name in arrays},
    )
    return Sample(
        examples, **arrays, group_name=header.group_name, group_labels=header.group_labels
    )


def read_examples(path: FilePath) -> Examples:
    return read_sample(path).examples


def write_json(path: FilePath, content: Any) -> None:
    write_bytes(path, msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n")


def read_json(path: FilePath, kind: type[Content]) -> Content:
    return msgspec.json.decode(Path(path).read_bytes(), type=kind)


def write_lines(path: FilePath, records: list[Any]) -> None:
    write_bytes(path, msgspec.json.Encoder().encode_lines(records))


def read_lines(path: FilePath, kind: type[Content]) -> list[Content]:
    return msgspec.json.Decoder(kind).decode_lines(Path(path).read_bytes())


@lru_cache(maxsize=32)  # all the tables of a split share one, and each is read many times
def _decode_header(content: bytes) -> _Header:
    return msgspec.json.decode(content, type=_Header)


def _coded(codes: Floats | Any, categories: tuple[str, ...]) -> Any:
    indices = pa.array(np.fmax(codes, 0).astype(np.int32), mask=np.isnan(codes))
    return pa.DictionaryArray.from_arrays(indices, pa.array(categories, pa.string()), safe=False)


def _to_bytes(array: Any) -> bytes:
    np.save(buffer := BytesIO(), array)
    return buffer.getvalue()
