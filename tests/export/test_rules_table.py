"""The table of rules: out, through a spreadsheet, and in again."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from random_scorecards import CODES, KINDS, SCHEMA, random_rows, random_scorecard

from sturdyrules import InputError, SturdyRulesClassifier, load, read_table
from sturdyrules.cli.parser import main
from sturdyrules.export.rules_table import read_rules, to_rules_table
from sturdyrules.models.conditions import Blank, Interval, OneOf, Special
from sturdyrules.models.scorecard import ClassPoints, Rule, Slope
from sturdyrules.models.scorecard.adding import Adder
from sturdyrules.tables.schema import Target

TARGET = Target("y", ("no", "yes"))
DATA = Path(__file__).parents[2] / "data"


def behaviour(terms, model):
    """Return each term's class, with its points for some rows if every number of points is 1."""
    table, found = model.encode(random_rows(0, 200)), set()
    for term in terms:
        for label in term.spreads:
            if isinstance(term, Rule):
                unit = replace(term, points=(ClassPoints(0, 1, -1),))
            else:
                unit = replace(term, label=0, start=1, per_step=1)
            points = Adder(SCHEMA, [unit], model.special_values).add(table, np.zeros(1, np.int64))
            found.add((label, points.tobytes()))
    return found


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_every_term_comes_back(kind, tmp_path):
    model = random_scorecard(**kind)
    (path := tmp_path / "rules.csv").write_bytes(to_rules_table(model).encode())
    terms, codes = read_rules(path, SCHEMA, model.target)
    assert behaviour(terms, model) == behaviour(model.terms, model)
    assert {name: set(found) for name, found in codes.items()} == {
        name: set(found) for name, found in model.special_values.items()
    }
    assert set(read_rules(model.rules_frame(), SCHEMA, model.target).terms) == set(terms)


def test_it_comes_back_as_spreadsheets_save_it(tmp_path):
    model = random_scorecard(1, 3, 30)
    text = to_rules_table(model)
    assert text[0] == "\ufeff"  # for the µ
    cells = [
        cell
        for row in csv.reader(io.StringIO(text[1:]), quoting=csv.QUOTE_NONNUMERIC)
        for cell in row
    ]
    assert not [cell for cell in cells if isinstance(cell, str) and cell[:1] in tuple("=+-@")]
    (tmp_path / "plain.csv").write_bytes(text.encode())
    frame = pd.read_csv(tmp_path / "plain.csv")
    frame.to_excel(tmp_path / "rules.xlsx", index=False)
    frame.to_csv(
        tmp_path / "semicolons.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig"
    )
    frame.to_csv(tmp_path / "unicode.txt", sep="\t", index=False, encoding="utf-16")
    expected = read_rules(tmp_path / "plain.csv", SCHEMA, model.target)
    assert expected.special_values.keys() == CODES.keys()
    for name in "rules.xlsx", "semicolons.csv", "unicode.txt":
        assert read_rules(tmp_path / name, SCHEMA, model.target) == expected


def listed(rules):
    return sorted(rules[["conditions", "if_missing", "class"]].fillna("").to_numpy(str).tolist())


def test_an_edited_table_is_refitted_exactly(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fit = ["fit", str(DATA / "thyroid.csv"), "--max-conditions", "12"]
    assert not main([*fit, "--no-estimate", "--positive", "negative", "-o", "model.json"])
    assert not main(["export", "model.json", "--format", "rules", "-o", "rules.csv"])
    exported = pd.read_csv("rules.csv")
    typed = {
        "conditions": [
            "TT4 >= 61.5",
            "age in steps of 1 from 20 to 80",  # each step is worth far less than a usual point
            "sex = F and 2 <= TSH < 9",
            "T3 >= 500",  # never true
            "T3 is blank",
        ],
        "if_missing": ["FTI", None, None, None, None],
        "class": "negative",
    }
    kept = exported[~exported["conditions"].str.contains("TT4")]
    assert 0 < len(kept) < len(exported)
    edited = pd.concat([kept, pd.DataFrame(typed)])
    edited.to_excel("rules.xlsx", index=False)
    capsys.readouterr()

    assert not main([*fit, "--rules", "rules.xlsx", "-o", "edited.json"])
    assert listed(load("edited.json").rules_) == listed(edited)
    said = capsys.readouterr().out
    assert "never true in training: T3 >= 500" in said
    assert "With your rules: AUC" in said

    edited.iloc[1, edited.columns.get_loc("conditions")] = "TSJ >= 5"
    edited.to_excel("rules.xlsx", index=False)
    assert main([*fit, "--rules", "rules.xlsx"])
    assert 'rules.xlsx, row 3: there is no column "TSJ"' in capsys.readouterr().err


@pytest.mark.parametrize("name", ["voting", "iris"])
def test_an_unedited_table_gives_nearly_the_same_scorecard(name):
    X = read_table(DATA / f"{name}.csv")
    y = X.pop("class")
    model = SturdyRulesClassifier().fit(X, y)
    again = SturdyRulesClassifier().fit(X, y, rules=model.rules_)
    assert listed(again.rules_) == listed(model.rules_)
    assert np.abs(again.predict_proba(X) - model.predict_proba(X)).mean() < 0.02


@pytest.mark.parametrize(
    ("text", "conditions"),
    [
        ("Age>=50", [Interval("age", 50)]),
        (" 40<=age<60  and  male = 0", [Interval("age", 40, 60), Interval("male", high=1)]),
        ("job not in {A,b}", [OneOf("job", ("a", "b"), negated=True)]),
        ("grade > bad", [OneOf("grade", ("worst",), ordered=True)]),
        ("grade <= mild", [OneOf("grade", ("none", "mild"), ordered=True)]),
        ("job is blank and months is code -7", [Blank("job"), Special("months", -7)]),
    ],
)
def test_conditions_as_people_type_them(text, conditions):
    (rule,), _ = read_rules(pd.DataFrame({"Conditions": [text]}), SCHEMA, TARGET)
    assert list(rule.conditions) == conditions


def test_a_new_slope_scores_the_class_of_the_other_rows():
    texts = ["male = 1", "age in steps of 0.1 from 0 to 0.3"]
    terms, _ = read_rules(
        pd.DataFrame({"conditions": texts, "class": ["no", None]}), SCHEMA, TARGET
    )
    assert terms[1] == Slope("age", 0, 0.1, 3, label=0, start=0, per_step=0)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("agee >= 3,,", 'no column "agee". Did you mean "age"'),
        ("age >= old,,", '"old" is not a number'),
        ("age > 3,,", '"x > 65" as "x >= 66"'),
        ("40 <= age <= 49,,", 'a range is written "40 <= age < 49". A threshold belongs'),
        ("age = 3,,", 'as "3 <= age < 4"'),
        ("60 <= age < 40,,", "no number meets"),
        ("grade = mildd,,", 'no category "mildd". Did you mean "mild"'),
        ("job >= a,,", "have no order"),
        ("age < 3 or age >= 9,,", 'joined by "and"'),
        ("age,,", "is not a condition"),
        ("age in steps of 4 from 0 to 10,,", "no whole number of steps"),
        ("age in steps of 1e-9 from 0 to 10,,", "at most 1,000 steps"),
        ("job in steps of 1 from 0 to 10,,", "holds categories"),
        ("age >= 3,age,", "cannot stand in for itself"),
        ("age >= 3,height,", 'no column "height"'),
        ("age >= 3,,maybe", 'no class "maybe"'),
    ],
)
def test_a_mistake_is_named_with_its_row(row, message, tmp_path):
    path = tmp_path / "rules.csv"
    path.write_text(f"conditions,if_missing,class\nmale = 1,,yes\n,,\n{row}\nage < 9,,yes\n")
    with pytest.raises(InputError, match=f"rules.csv, row 4: .*{message}"):
        read_rules(path, SCHEMA, TARGET)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", 'no column "conditions"'),
        ("conditions,class\n", "lists no rules"),
        ("conditions,If Mising\nmale = 1,age\n", 'Did you mean "if_missing"'),
    ],
)
def test_a_table_of_the_wrong_shape_is_refused(text, message, tmp_path):
    (tmp_path / "rules.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_rules(tmp_path / "rules.csv", SCHEMA, TARGET)
