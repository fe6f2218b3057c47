"""Files as people save them give the same table, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest

from sturdyrules import InputError, read_table
from sturdyrules.io import delimited, read_training

CLEAN = """\
âge,dose,ward,state
31,1.5,east,None
45,,west,ill
?,2.25,east,ill
62,0.5,NA,None
58,10.75,café,ill
"""
EXPECTED = {
    "âge": [31, 45, None, 62, 58],
    "dose": [1.5, None, 2.25, 0.5, 10.75],
    "ward": ["east", "west", "east", None, "café"],
    "state": ["None", "ill", "ill", "None", "ill"],
}
ARFF = """\
% A remark
@RELATION ward
@attribute âge integer
@attribute 'dose' REAL
@attribute ward {east, west, 'café'}
@attribute state {None,ill}
@data
31,1.5,east,None
45,?,west,ill  % another
{0 ?, 1 2.25, 3 ill}
62, 0.5, ?, "None"
58,10.75,'café',ill
"""
FORMS = {
    "clean.csv": CLEAN.encode(),
    "tabs.tsv": CLEAN.replace(",", "\t").encode(),
    "pipes.txt": CLEAN.replace(",", "|").encode(),
    "decimal commas.csv": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "told.csv": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "bom.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "old mac.csv": CLEAN.replace("\n", "\r").encode(),
    "titles.csv": f"Ward survey,,,\nSpring\n\n{CLEAN}".encode(),
    "padding.csv": (CLEAN.replace("\n", ",,\n\n") + ",,,,,\n" * 3).encode(),
    "spaces.csv": CLEAN.replace(",", " , ").encode(),
    "quotes.csv": "".join(f'"{line}"\n' for line in CLEAN.replace(",", '","').split()).encode(),
    "totals.csv": f"{CLEAN}Total,15,,\n".encode(),
    "header again.csv": CLEAN.replace("62,", "âge,dose,ward,state\n62,").encode(),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "weka.arff": ARFF.encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_table(saved, name, columns_of):
    assert columns_of(read_table(saved(FORMS[name], name))) == EXPECTED


def test_workbook_and_parquet(tmp_path, columns_of):
    frame = pd.DataFrame(EXPECTED)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["A survey"]}).to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="Rows", index=False, startrow=2, startcol=1)
    frame.to_parquet(tmp_path / "table.parquet")
    assert columns_of(read_table(tmp_path / "book.xlsx")) == EXPECTED
    assert columns_of(read_table(tmp_path / "table.parquet")) == EXPECTED


def test_c45_names_describe_the_data(saved, columns_of):
    names = "None, ill. | classes\nâge: continuous.\ndose: continuous.\nward: east, west, café.\n"
    saved(names, "ward.names")
    rows = CLEAN.partition("\n")[2].replace(",,", ",?,").replace("NA", "?").replace("\n", ".|7\n")
    table = read_table(saved(rows, "ward.data")).rename(columns={"class": "state"})
    assert columns_of(table) == EXPECTED


def test_without_a_header_no_row_is_lost(saved, columns_of):
    path = saved(CLEAN.partition("\n")[2])
    assert list(columns_of(read_table(path)).values()) == list(EXPECTED.values())
    assert columns_of(read_table(path, columns=list(EXPECTED))) == EXPECTED


def test_blocks_join_up_even_inside_a_quoted_cell(saved, monkeypatch, columns_of):
    monkeypatch.setattr(delimited, "BLOCK", 200)
    frame = pd.DataFrame({"n": range(300), "text": ["a", "b", 'two\n"lines"'] * 100})
    assert columns_of(read_table(saved(frame.to_csv(index=False)))) == columns_of(frame)


def test_unknowns_and_types_can_be_overridden(saved, columns_of):
    table = read_table(saved(CLEAN), unknown=["?", "62"], types={"dose": "category"})
    assert columns_of(table)["ward"][3] == "NA"
    assert columns_of(table)["âge"] == [31, 45, None, None, 58]
    assert columns_of(table)["dose"][0] == "1.5"


@pytest.mark.parametrize(
    ("typed", "numbers"),
    [
        (["1,234.5", "2", "-3e2"], [1234.5, 2, -300]),
        (["1.234,5", "2,5", "3"], [1234.5, 2.5, 3]),
        (["$1.50", "($2.00)", "$3.25"], [1.5, -2, 3.25]),
        (["45%", "5%", "100%"], [0.45, 0.05, 1]),
        (["7", "n/a", "#DIV/0!"], [7, None, None]),
    ],
)
def test_numbers_as_people_write_them(saved, typed, numbers, columns_of):
    text = "x;y\n" + "".join(f"{cell};a\n" for cell in typed)
    assert columns_of(read_table(saved(text)))["x"] == numbers


def test_useless_columns_are_left_out_and_named(saved):
    rng, n = np.random.default_rng(0), 40
    frame = pd.DataFrame(
        {
            "patient id": rng.permutation(n) + 1000,
            "seen": pd.date_range("2024-01-10", periods=4).repeat(10).strftime("%d/%m/%Y"),
            "note": [f"came back after {i} days with a cough" for i in range(n)],
            "site": "north",
            "weight": rng.permutation(n) + 50,
            "state": ["ill", "well", "well", ""] * 10,
        }
    )
    training = read_training(saved(frame.to_csv(index=False)), "State")
    assert (list(training.X), len(training.y)) == (["weight"], 30)
    assert training.notes[:5] == [
        "Dropped 10 rows without a class.",
        "patient id: left out, as it is an identifier",
        "seen: left out, as it holds dates",
        "note: left out, as it is free text",
        "site: left out, as it is constant",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "has no rows"),
        ("x,x,y\n1,2,a\n3,4,b\n", 'two columns named "x"'),
        ("x,y\n1,a\n2,b\n3,a,4\n4,b\n", "line 4: 3 values where 2 belong"),
        ('x,y\n1,a\n2,b\n1,b\n3,"a\n4,b\n', "line 5: a quote opens here"),
        ("x,y\n1,a\n2,b\n3,a\nfour,b\n5,a\n", 'line 5: column "x" has "four"'),
        ("x;y\n1.234;a\n2.500;b\n", "a fraction or thousands"),
        ("x,y\na,0.5\nb,1.25\n", "holds measurements"),
        (b"\0\1\2\3" * 100, "encoding"),
    ],
)
def test_doubt_is_named(saved, content, message):
    with pytest.raises(InputError, match=message):
        read_training(saved(content))


def test_a_cut_archive_is_refused(saved):
    with pytest.raises(InputError, match="damaged"):
        read_table(saved(gzip.compress(CLEAN.encode() * 50)[:-20], "cut.csv.gz"))
