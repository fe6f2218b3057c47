"""The files between stages. Tables are Arrow files, which `pandas.read_feather` opens."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa

from sturdyrules.arrays import Floats
from sturdyrules.files import FilePath, atomic, write_bytes
from sturdyrules.tables.names import as_text
from sturdyrules.tables.table import Examples, Schema, Target
from sturdyrules.tables.uncertain import UncertainExamples

Content = TypeVar("Content")


def write_examples(path: FilePath, examples: Examples) -> None:
    arrays = [
        pa.array(values) if column.categories is None else _coded(values, column.categories)
        for column, values in zip(examples.schema.columns, examples.values, strict=True)
    ]
    arrays.append(_coded(examples.labels, tuple(map(as_text, examples.target.classes))))
    names = [*examples.schema.names, examples.target.name]
    about = {"sturdyrules": msgspec.json.encode((examples.schema, examples.target))}
    if isinstance(examples, UncertainExamples):
        about |= {
            name: getattr(examples, name).tobytes() for name in ("spread_of", "starts", "pieces")
        }
    batch = pa.record_batch(arrays, names=names, metadata=about)
    with atomic(path) as scratch, pa.ipc.new_file(str(scratch), batch.schema) as file:
        file.write_batch(batch)


def read_examples(path: FilePath) -> Examples:
    with pa.OSFile(str(path)) as source:
        batch = pa.ipc.open_file(source).get_batch(0)
    about = batch.schema.metadata
    schema, target = msgspec.json.decode(about[b"sturdyrules"], type=tuple[Schema, Target])
    *columns, labels = (getattr(array, "indices", array) for array in batch.columns)
    values = np.array([array.to_numpy(zero_copy_only=False) for array in columns], np.float64)
    examples = Examples(schema, values, target, labels.to_numpy().astype(np.int64))
    if b"pieces" not in about:
        return examples
    return UncertainExamples(
        **vars(examples),
        spread_of=np.frombuffer(about[b"spread_of"], np.int32).reshape(values.shape).copy(),
        starts=np.frombuffer(about[b"starts"], np.int64).copy(),
        pieces=np.frombuffer(about[b"pieces"]).reshape(-1, 4).copy(),
    )


def write_json(path: FilePath, content: Any) -> None:
    write_bytes(path, msgspec.json.format(msgspec.json.encode(content), indent=1) + b"\n")


def read_json(path: FilePath, kind: type[Content]) -> Content:
    return msgspec.json.decode(Path(path).read_bytes(), type=kind)


def write_lines(path: FilePath, records: list[Any]) -> None:
    write_bytes(path, msgspec.json.Encoder().encode_lines(records))


def read_lines(path: FilePath, kind: type[Content]) -> list[Content]:
    return msgspec.json.Decoder(kind).decode_lines(Path(path).read_bytes())


def _coded(codes: Floats | Any, categories: tuple[str, ...]) -> Any:
    indices = pa.array(np.fmax(codes, 0).astype(np.int32), mask=np.isnan(codes))
    return pa.DictionaryArray.from_arrays(indices, pa.array(categories, pa.string()), safe=False)
