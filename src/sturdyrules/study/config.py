"""The one definition of `config.yaml`: its keys, defaults and limits."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from sturdyrules.errors import InputError, did_you_mean
from sturdyrules.registry import LEARNERS

GRID = "cra"  # the method that runs stage by stage, once for each k
BASELINES = {
    "majority": "sturdyrules.study.baselines.Majority",
    "tree": "sklearn.tree.DecisionTreeClassifier",
    "naive-bayes": "sturdyrules.study.baselines.NaiveBayes",
    "boosting": "sturdyrules.study.baselines.Boosting",
    "masked-boosting": "sturdyrules.study.baselines.MaskedBoosting",
}
METHODS = [*LEARNERS, "cra-auto", *BASELINES]
COUNTED = ("per_row", "columns", "informative")  # masks whose level is a number of attributes
RESERVED = (
    r"k\d+|masked|downloads|figures|logs|papers|recipes|tables|.*\.(arrow|csv|html|jsonl?|npz)"
)

Item = TypeVar("Item")


def _distinct(items: list[Any]) -> list[Any]:
    seen = set()
    for item in items:
        key = str(getattr(item, "name", item)).casefold()  # some file systems ignore case
        if key in seen:
            raise ValueError(f'"{getattr(item, "name", item)}" is listed twice')
        seen.add(key)
    return items


def _folder_name(name: str) -> str:
    if not re.fullmatch(r"\w([\w .+()\u0300-\u036f-]{0,58}[\w)\u0300-\u036f])?", name):
        raise ValueError(f'"{name}" cannot name a folder; use letters, digits, spaces and . _ -')
    if re.fullmatch(RESERVED, name, re.IGNORECASE):
        raise ValueError(f'the name "{name}" is taken by the results themselves; choose another')
    return name


Several = Annotated[
    list[Item],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1),
    AfterValidator(_distinct),
]
Name = Annotated[str, AfterValidator(_folder_name)]
Natural = Annotated[int, Field(ge=0, lt=2**31)]
Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Section(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f'there is no key "{key}". {did_you_mean(key, cls.model_fields)}')
        return {} if given is None else given


class Dataset(Section):
    source: Several[str] = Field([], description="Bundled name, path or URL; a list for parts")
    target: str | None = Field(None, description="The class column; by default the last")
    members: Several[str] = Field([], description="The parts to take from a zip archive")
    sha256: Several[str] = Field([], description="One checksum for each source")
    columns: list[str] | None = Field(None, description="Names, for a file with no header")
    unknown: list[str] | None = Field(None, description="What marks a gap; by default ? and NA")
    types: dict[str, Literal["number", "category", "ignore"]] | None = None
    encoding: str | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    costs: dict[str, dict[str, Cost]] | None = Field(None, description="actual: {predicted: cost}")
    reject_cost: Cost | None = None

    @property
    def loading(self) -> dict[str, Any]:
        return self.model_dump(exclude={"costs", "reject_cost"}, exclude_defaults=True)

    @property
    def pricing(self) -> dict[str, Any]:
        return self.model_dump(include={"costs", "reject_cost"})


class Method(Section):
    name: Name
    use: str = Field("", description="A built-in method or an import path; by default the name")
    settings: dict[str, Any] = {}
    impute: bool = Field(True, description="For an import path: fill gaps, and one-hot encode")

    @model_validator(mode="after")
    def _exists(self) -> Self:
        self.use = self.use or self.name
        if self.use not in METHODS and not re.fullmatch(r"\w+(\.\w+)+", self.use):
            raise ValueError(f'there is no method "{self.use}". {did_you_mean(self.use, METHODS)}')
        if self.name == GRID and (self.use != GRID or self.settings):
            raise ValueError('"cra" is the grid over k; its settings go under the top-level "cra"')
        return self

    @property
    def learner(self) -> str | None:
        """The name in the registry, or None for a baseline."""
        return {"cra-auto": "cra"}.get(self.use, self.use if self.use in LEARNERS else None)


class Split(Section):
    scheme: Literal["holdout", "kfold"] = "holdout"
    test_share: float = Field(0.2, gt=0, lt=1)
    folds: int = Field(10, ge=2)

    @model_validator(mode="after")
    def _keys_fit_scheme(self) -> Self:
        for unused in self.model_fields_set - {"scheme", *self.settings}:
            raise ValueError(f'the scheme "{self.scheme}" takes no "{unused}"')
        return self

    @property
    def settings(self) -> dict[str, float]:
        return {"folds": self.folds} if self.scheme == "kfold" else {"test_share": self.test_share}


class CRA(Section):
    discretizer: Literal["stddev", "quantile", "mdl"] = "stddev"
    n_bins: int = Field(5, ge=2)
    bins_from: Literal["train", "all"] = "train"
    metric: Literal["distribution", "pairs", "overlap"] = "distribution"

    @model_validator(mode="after")
    def _keeps_test_classes_out(self) -> Self:
        if self.bins_from == "all" and self.discretizer == "mdl":
            raise ValueError('"bins_from: all" would show the test rows\' classes to mdl')
        return self


class Mask(Section):
    kind: Literal["per_row", "columns", "informative", "named", "cells", "by_other", "by_value"]
    shares: Several[Annotated[float, Field(ge=0, le=1)]] = [0.1, 0.25, 0.5]
    columns: Several[str] = Field([], description='For "named": the columns to hide')
    depends_on: str | None = Field(None, description='For "by_other": the column that decides')
    datasets: Several[str] = Field([], description="Where the mask applies; by default everywhere")

    @model_validator(mode="after")
    def _keys_fit_kind(self) -> Self:
        allowed = {"named": {"columns"}, "by_other": {"shares", "depends_on"}}.get(
            self.kind, set() if self.kind in COUNTED else {"shares"}
        )
        if unused := self.model_fields_set - allowed - {"kind", "datasets"}:
            raise ValueError(f'a mask of kind "{self.kind}" takes no "{min(unused)}"')
        if self.kind == "named" and not self.columns:
            raise ValueError('a mask of kind "named" needs "columns"')
        return self


Listed = Annotated[Method, BeforeValidator(lambda m: {"name": m} if isinstance(m, str) else m)]


class Config(Section):
    datasets: dict[Name, Dataset] = Field(min_length=1)
    methods: Several[Listed] = Field(METHODS, validate_default=True)
    k: Several[Annotated[int, Field(ge=1)]] = [1, 3, 5, 7, 9, 11, 13, 15]
    missing: Several[Natural] = [0, 1, 2, 3, 4]
    seeds: Several[Natural] = list(range(10))
    masks: dict[Name, Mask] = Field(
        {"per-row": {"kind": "per_row"}}, min_length=1, validate_default=True
    )
    split: Split = Field(default_factory=Split)
    cra: CRA = Field(default_factory=CRA)
    results: str = Field("results", pattern=r"^[^{}]+$", description="The folder to write to")

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        _distinct(list(self.datasets))
        _distinct(list(self.masks))
        for name, dataset in self.datasets.items():
            dataset.source = dataset.source or [name]
            if dataset.sha256 and len(dataset.sha256) != len(dataset.source):
                raise ValueError(f'data set "{name}" needs one sha256 for each source')
            if not self.masks_for(name):
                raise ValueError(f'no mask applies to data set "{name}"')
        for name, mask in self.masks.items():
            for stranger in set(mask.datasets) - set(self.datasets):
                hint = did_you_mean(stranger, self.datasets)
                raise ValueError(f'mask "{name}" names no data set: "{stranger}". {hint}')
        return self

    def masks_for(self, dataset: str) -> dict[str, Mask]:
        return {name: m for name, m in self.masks.items() if dataset in (m.datasets or [dataset])}

    def levels(self, mask: Mask) -> Iterable[float]:
        """How much a mask hides, run by run: numbers of attributes, or shares of cells."""
        if mask.kind == "named":
            return [len(mask.columns)]
        return self.missing if mask.kind in COUNTED else mask.shares

    @property
    def splits(self) -> list[str]:
        """Name each division of the rows: "3" for seed 3, or "3.0" for its first fold."""
        folds = [f".{i}" for i in range(self.split.folds)] if self.split.scheme == "kfold" else [""]
        return [f"{seed}{fold}" for seed in self.seeds for fold in folds]


def parse_config(given: Mapping[str, Any]) -> Config:
    try:
        return Config.model_validate(given)
    except ValidationError as invalid:
        lines = []
        for error in invalid.errors()[:3]:
            place = ".".join(str(part) for part in error["loc"] if part != "[key]")
            message = error["msg"].removeprefix("Value error, ")
            if error["type"] not in ("value_error", "missing"):
                message += f", not {error['input']!r}"
            lines.append(f"config{', at ' + place if place else ''}: {message}")
        raise InputError("\n".join(lines)) from None


if __name__ == "__main__":
    print(json.dumps(Config.model_json_schema(), indent=2))
