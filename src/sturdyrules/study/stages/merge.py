"""Pool the clusters' rules, and score each one on the whole training set."""

from sturdyrules.files import write_text
from sturdyrules.models.model_file import Saved, write_model
from sturdyrules.models.rule_list import Rule, merge
from sturdyrules.study.storage import read_examples, read_lines


def run(rule_sets: str, train: str, model: str, text: str) -> None:
    merged = merge(read_lines(rule_sets, list[Rule]), read_examples(train), "ordered")
    write_model(model, Saved("cra", {"n_clusters": merged.n_clusters}, merged))
    write_text(text, merged.describe() + "\n")
