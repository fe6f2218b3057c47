"""The one definition of `config.yaml`: its keys, defaults and limits."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self, TypeVar

import yaml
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
    "logistic": "sturdyrules.study.baselines.logistic_regression",
    "naive-bayes": "sturdyrules.study.baselines.NaiveBayes",
    "boosting": "sturdyrules.study.baselines.Boosting",
    "masked-boosting": "sturdyrules.study.baselines.MaskedBoosting",
}
METHODS = [*LEARNERS, "cra-auto", *BASELINES]
IMPUTED = ("tree", "logistic")  # the built-in methods that are given imputed values
COUNTED = ("per_row", "columns", "informative")  # masks whose level is a number of attributes
RESERVED = r"k\d+|masked|downloads|figures|logs|papers|tables|.*\.(arrow|csv|html|jsonl?|npz)"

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


def _check_mask_keys(kind: str, given: set[str], level_keys: set[str]) -> None:
    own = {"named": {"columns"}, "by_other": {"depends_on", *level_keys}}.get(kind, level_keys)
    if unused := given - own - {"kind", "datasets"}:
        raise ValueError(f'a mask of kind "{kind}" takes no "{min(unused)}"')
    if kind == "named" and "columns" not in given:
        raise ValueError('a mask of kind "named" needs "columns"')


Several = Annotated[
    list[Item],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1),
    AfterValidator(_distinct),
]
Name = Annotated[str, AfterValidator(_folder_name)]
Natural = Annotated[int, Field(ge=0, lt=2**31)]
Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]
MetricName = Literal["log_loss", "brier", "auc", "accuracy", "balanced_accuracy", "cost"]
MaskKind = Literal["per_row", "columns", "informative", "named", "cells", "by_other", "by_value"]


class Section(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f'there is no key "{key}". {did_you_mean(key, cls.model_fields)}')
        return {} if given is None else given


class Split(Section):
    scheme: Literal["holdout", "kfold", "leave_one_group_out"] = "holdout"
    test_share: float = Field(0.2, gt=0, lt=1)
    folds: int = Field(10, ge=2)

    @model_validator(mode="after")
    def _keys_fit_scheme(self) -> Self:
        for unused in self.model_fields_set - {"scheme", *self.settings}:
            raise ValueError(f'the scheme "{self.scheme}" takes no "{unused}"')
        return self

    @property
    def settings(self) -> dict[str, float]:
        keys = {"holdout": {"test_share"}, "kfold": {"folds"}}.get(self.scheme, set())
        return self.model_dump(include=keys)


class TrainingMask(Section):
    kind: MaskKind = "cells"
    level: float = Field(0, ge=0, description="A share of cells, or a number of attributes")
    columns: Several[str] = Field([], description='For "named": the columns to mask')
    depends_on: str | None = Field(None, description='For "by_other": the column that decides')

    @model_validator(mode="after")
    def _keys_fit_kind(self) -> Self:
        _check_mask_keys(self.kind, self.model_fields_set, {"level"})
        if self.kind != "named" and "level" not in self.model_fields_set:
            raise ValueError(f'a mask of kind "{self.kind}" needs "level"')
        if self.kind in COUNTED and not self.level.is_integer():
            raise ValueError(f'the "level" of "{self.kind}" is a whole number of attributes')
        if self.kind not in COUNTED and self.level > 1:
            raise ValueError(f'the "level" of "{self.kind}" is a share, from 0 to 1')
        return self


class Dataset(Section):
    source: Several[str] = Field([], description="Bundled name, path or URL; a list for parts")
    target: str | None = Field(None, description="The class column; by default the last")
    members: Several[str] = Field([], description="The parts to take from a zip archive")
    sha256: Several[str] = Field([], description="One checksum for each source")
    columns: list[str] | None = Field(None, description="Names, for a file with no header")
    unknown: list[str] | None = Field(None, description="Missing-value codes; by default ? and NA")
    types: dict[str, Literal["number", "category", "ignore"]] | None = None
    encoding: str | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    group: str | Literal[False] | None = Field(
        None, description="The column whose rows stay together; false lets any rows be parted"
    )
    time: str | None = Field(None, description="Train on the rows that are earlier in this column")
    test: Several[str] = Field([], description="A fixed table of test rows, given like source")
    costs: dict[str, dict[str, Cost]] | None = Field(None, description="actual: {predicted: cost}")
    reject_cost: Cost | None = None
    metric: MetricName | None = Field(None, description="In place of the top-level key")
    split: Split | None = Field(None, description="In place of the top-level key")
    training_mask: TrainingMask | None = Field(None, description="In place of the top-level key")

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        if self.test and (self.time or self.split):
            other = "time" if self.time else "split"
            raise ValueError(f'"test" fixes the test rows, so "{other}" cannot be given too')
        return self

    @property
    def loading(self) -> dict[str, Any]:
        """The keys that decide what the typed table holds."""
        later = {"costs", "reject_cost", "metric", "split", "training_mask"}
        return self.model_dump(exclude=later, exclude_defaults=True)

    @property
    def pricing(self) -> dict[str, Any]:
        return self.model_dump(include={"costs", "reject_cost"})

    @property
    def has_costs(self) -> bool:
        return self.costs is not None or self.reject_cost is not None


class Method(Section):
    name: Name
    use: str = Field("", description="A built-in method or an import path; by default the name")
    settings: dict[str, Any] = {}
    impute: bool | Literal["knn", "iterative"] = Field(
        True, description="For tree, logistic or an import path: how missing values are filled"
    )
    as_frame: bool = Field(False, description="For an import path: give it a pandas DataFrame")
    sweep: dict[str, Several[Any]] = Field(
        {}, max_length=1, description="setting: [values]; the method runs once with each"
    )
    series: str | None = Field(
        None, description="Methods of one series are joined on the size plot"
    )

    @model_validator(mode="after")
    def _exists(self) -> Self:
        self.use = self.use or self.name
        if self.use not in METHODS and not re.fullmatch(r"\w+(\.\w+)+", self.use):
            raise ValueError(f'there is no method "{self.use}". {did_you_mean(self.use, METHODS)}')
        if self.name == GRID and (self.use != GRID or self.settings or self.sweep):
            raise ValueError('"cra" is the grid over k; its settings go under the top-level "cra"')
        handles_missing = self.use in METHODS and self.use not in IMPUTED
        if handles_missing and (isinstance(self.impute, str) or self.as_frame):
            key = "as_frame" if self.as_frame else "impute"
            raise ValueError(f'"{self.use}" handles missing values itself, and takes no "{key}"')
        if self.as_frame and "impute" in self.model_fields_set and self.impute:
            raise ValueError('"as_frame" gives the table as it is, so "impute" cannot be given too')
        if self.as_frame:
            self.impute = False
        return self

    @property
    def learner(self) -> str | None:
        """The name in the registry, or None for a baseline."""
        return {"cra-auto": "cra"}.get(self.use, self.use if self.use in LEARNERS else None)

    @property
    def baseline(self) -> dict[str, Any]:
        """The arguments of `make_baseline`."""
        given = self.model_dump(include={"settings", "impute", "as_frame"})
        return {"estimator": BASELINES.get(self.use, self.use), **given}

    def points(self) -> list[Self]:
        """List the methods that this entry stands for: one for each value of its sweep."""
        points = []
        for setting, values in self.sweep.items():
            for value in values:
                suffix = re.sub(r"[^\w.+-]+", "_", str(value)).strip("_.")
                changes = {
                    "name": _folder_name(f"{self.name}-{suffix}"),
                    "settings": self.settings | {setting: value},
                    "sweep": {},
                    "series": self.series or self.name,
                }
                points.append(self.model_copy(update=changes))
        return points or [self]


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
    kind: MaskKind
    shares: Several[Annotated[float, Field(ge=0, le=1)]] = [0.1, 0.25, 0.5]
    columns: Several[str] = Field([], description='For "named": the columns to mask')
    depends_on: str | None = Field(None, description='For "by_other": the column that decides')
    datasets: Several[str] = Field([], description="Where the mask applies; by default everywhere")

    @model_validator(mode="after")
    def _keys_fit_kind(self) -> Self:
        level_keys = set() if self.kind in COUNTED else {"shares"}
        _check_mask_keys(self.kind, self.model_fields_set, level_keys)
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
    split: Split | None = Field(
        None, description="By default a hold-out, or leave_one_group_out for a few named groups"
    )
    training_mask: TrainingMask | None = Field(None, description="A mask on the training rows")
    metric: MetricName | None = Field(
        None, description="What ranks the methods; by default log_loss, or cost if there are costs"
    )
    cra: CRA = Field(default_factory=CRA)
    results: str = Field("results", pattern=r"^[^{}]+$", description="The folder to write to")

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        self.methods = _distinct([point for method in self.methods for point in method.points()])
        _distinct(list(self.datasets))
        _distinct(list(self.masks))
        for name, dataset in self.datasets.items():
            dataset.source = dataset.source or [name]
            if dataset.sha256 and len(dataset.sha256) != len(dataset.source):
                raise ValueError(f'data set "{name}" needs one sha256 for each source')
            if not self.masks_for(name):
                raise ValueError(f'no mask applies to data set "{name}"')
            if self.metric_for(name) == "mean_cost" and not dataset.has_costs:
                raise ValueError(f'the metric is cost, but data set "{name}" has no "costs"')
            if self.scheme_for(name) == "leave_one_group_out" and (
                dataset.time or not dataset.group
            ):
                raise ValueError(
                    f'to leave one group out, data set "{name}" needs a "group" and no "time"'
                )
        for name, mask in self.masks.items():
            for stranger in set(mask.datasets) - set(self.datasets):
                hint = did_you_mean(stranger, self.datasets)
                raise ValueError(f'mask "{name}" names no data set: "{stranger}". {hint}')
        return self

    def as_file(self) -> dict[str, Any]:
        """Give a config that runs this study again, with the top-level defaults filled in."""
        given = self.model_copy(update=dict(self)).model_dump(exclude_unset=True)
        given["cra"] = self.cra.model_dump()
        return {key: value for key, value in given.items() if value is not None}

    def masks_for(self, dataset: str) -> dict[str, Mask]:
        return {name: m for name, m in self.masks.items() if dataset in (m.datasets or [dataset])}

    def levels(self, mask: Mask) -> Iterable[float]:
        """List how much a mask masks: numbers of attributes, or shares of cells."""
        if mask.kind == "named":
            return [len(mask.columns)]
        return self.missing if mask.kind in COUNTED else mask.shares

    def metric_for(self, dataset: str) -> str:
        """Name the column of metrics.csv by which a data set's methods are ranked."""
        own = self.datasets[dataset]
        metric = own.metric or self.metric or ("cost" if own.has_costs else "log_loss")
        return "mean_cost" if metric == "cost" else metric

    def scheme_for(self, dataset: str) -> str:
        """Name a scheme of `Split`; or "test"; or "auto" if the number of groups will decide."""
        own = self.datasets[dataset]
        if own.test:
            return "test"
        if split := own.split or self.split:
            return split.scheme
        return "auto" if own.group and not own.time else "holdout"

    def split_settings(self, dataset: str) -> dict[str, Any]:
        """Give the arguments of the split stage."""
        own, scheme = self.datasets[dataset], self.scheme_for(dataset)
        settings: dict[str, Any] = {"scheme": scheme}
        if scheme != "test":
            settings |= (own.split or self.split or Split()).settings
        if mask := own.training_mask or self.training_mask:
            settings["training_mask"] = mask.model_dump()
        return settings

    def splits_for(self, dataset: str) -> list[str] | None:
        """Name each division of the rows: "3" for seed 3, or "3.0" for its first fold.

        A division that owes nothing to chance is made for the first seed only. Where the names
        depend on the table's groups, this gives None.
        """
        own, settings = self.datasets[dataset], self.split_settings(dataset)
        if settings["scheme"] in ("leave_one_group_out", "auto"):
            return None
        seeds = self.seeds[:1] if own.time or own.test else self.seeds
        folds = [f".{fold}" for fold in range(settings.get("folds", 0))] or [""]
        return [f"{seed}{fold}" for seed in seeds for fold in folds]


def _with_typed_methods(given: Mapping[str, Any], arguments: Iterable[str]) -> dict[str, Any]:
    """Read any `--config methods=...` as a file would be read, so that "false" is false.

    Snakemake leaves nested values as text. Only the methods' settings have no declared types.
    """
    for key, _, text in (argument.partition("=") for argument in arguments):
        with suppress(yaml.YAMLError):
            text = text.strip("'\"")
            if key == "methods" and yaml.load(text, yaml.BaseLoader) == given.get(key):
                return {**given, key: yaml.safe_load(text)}
    return dict(given)


def parse_config(given: Mapping[str, Any], arguments: Iterable[str] = ()) -> Config:
    """`arguments` are those of Snakemake's `--config`, whose values are in `given` already."""
    try:
        return Config.model_validate(_with_typed_methods(given, arguments))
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
