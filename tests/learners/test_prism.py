import re
import shutil
import subprocess
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sturdyrules import InputError, PrismClassifier

WEKA = Path("/usr/share/java/weka.jar")
DATA = Path(__file__).parents[2] / "data"


def rule_set(model):
    rules = model.rules_
    pairs = zip(rules["conditions"], rules["class"], strict=True)
    return {(frozenset(body.split(" and ")), label) for body, label in pairs}


def in_order_of_appearance(frame):
    return frame.apply(lambda cells: pd.Categorical(cells, cells.unique()))


def lenses():
    """Cendrowska's fitting of contact lenses: every case, labelled by the optician's rule."""
    values = {
        "age": ["young", "pre-presbyopic", "presbyopic"],
        "eyes": ["myope", "hypermetrope"],
        "astigmatic": ["no", "yes"],
        "tears": ["reduced", "normal"],
    }

    def advice(age, eyes, astigmatic, tears):
        if tears == "reduced":
            return "none"
        if astigmatic == "yes":
            return "hard" if eyes == "myope" or age == "young" else "none"
        return "none" if (age, eyes) == ("presbyopic", "myope") else "soft"

    rows = [(*case, advice(*case)) for case in product(*values.values())]
    return in_order_of_appearance(pd.DataFrame(rows, columns=[*values, "class"]))


def test_contact_lenses_gives_the_nine_published_rules():
    X = lenses()
    found = rule_set(PrismClassifier().fit(X, X.pop("class")))
    assert len(found) == 9
    assert {body for body, label in found if label == "hard"} == {
        frozenset({"astigmatic = yes", "tears = normal", "eyes = myope"}),
        frozenset({"age = young", "astigmatic = yes", "tears = normal"}),
    }
    assert (frozenset({"tears = reduced"}), "none") in found


@pytest.mark.skipif(not (WEKA.exists() and shutil.which("java")), reason="needs Debian's weka")
@pytest.mark.parametrize("name", ["lenses", "tictactoe", "voting"])
def test_same_rules_as_weka(name, tmp_path):
    table = lenses() if name == "lenses" else pd.read_csv(DATA / f"{name}.csv").replace("?", "u")
    table = in_order_of_appearance(table)
    header = [f"@attribute {c} {{{','.join(table[c].cat.categories)}}}" for c in table]
    arff = tmp_path / "table.arff"
    arff.write_text(
        "\n".join(["@relation r", *header, "@data", table.to_csv(index=False, header=False)])
    )
    command = ["java", "-cp", WEKA, "weka.classifiers.rules.Prism", "-no-cv", "-t", arff]
    printed = " ".join(subprocess.check_output(command, text=True).split())
    rules = re.findall(r"If (.+?) then (\S+)", printed)
    expected = {(frozenset(body.split(" and ")), label) for body, label in rules}
    assert rule_set(PrismClassifier().fit(table, table.pop("class"))) == expected


def naive_prism(rows, labels):
    for label in sorted(set(labels)):
        left = list(zip(rows, labels, strict=True))
        while True:
            body, covered = {}, left
            while not body or any(actual != label for _, actual in covered):
                options = []
                for column, value in product(range(len(rows[0])), "abc"):
                    hits = [actual == label for row, actual in covered if row[column] == value]
                    if column not in body and any(hits):
                        options.append((-Fraction(sum(hits), len(hits)), -sum(hits), column, value))
                if not options:
                    break
                *_, column, body[column] = min(options)
                covered = [case for case in covered if case[0][column] == body[column]]
            if not body:
                break
            yield frozenset(f"x{column} = {value}" for column, value in body.items()), label
            left = [case for case in left if case not in covered]


@pytest.mark.parametrize("seed", range(10))
def test_kernel_agrees_with_the_pseudocode_on_noisy_rows_with_gaps(seed):
    rng = np.random.default_rng(seed)
    X = rng.choice(np.array(["a", "b", "c", None]), (70, 4), p=[0.4, 0.3, 0.2, 0.1])
    y = rng.integers(0, 3, 70)
    expected = set(naive_prism(X.tolist(), y.tolist()))
    found = rule_set(PrismClassifier().fit(X, y))
    # Of rules that differ only in class, the merge keeps one.
    assert found <= expected
    assert {body for body, _ in found} == {body for body, _ in expected}


def test_too_many_rows_are_refused():
    with pytest.raises(InputError, match="at most 1,000,000 rows"):
        PrismClassifier().fit(np.zeros((1_000_001, 1)), np.arange(1_000_001) % 2)


def test_too_many_categories_are_refused():
    X = pd.DataFrame({"name": [f"n{i}" for i in range(5001)]})
    with pytest.raises(ValueError, match='"name" has 5,001 categories'):
        PrismClassifier().fit(X, [0, 1] * 2500 + [0])
