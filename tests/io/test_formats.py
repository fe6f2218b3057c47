"""Each format gives what it declares: labels, missing codes, weights and the class."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from sturdyrules import InputError, read_table
from sturdyrules.io import read_training, source, unpack, workbook
from sturdyrules.io.scoring import read_labelled
from sturdyrules.tables.schema import Column, Schema, Target

TABLE = "dose,ward,state\n1.5,east,ill\n2.5,west,well\n4,east,well\n"
COLUMNS = {
    "dose": [1.5, 2.5, 4],
    "ward": ["east", "west", "east"],
    "state": ["ill", "well", "well"],
}
ARFF = (
    "@relation r\n@attribute dose real\n@attribute ward {east,west}\n@attribute state {ill,well}\n"
)


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def book_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    ("word", "encoding"),
    [(word, "utf-8") for word in ("€5 off", "北京", "≥65", "µg", "é")]
    + [("café", "cp1252"), ("北京", "utf-16"), ("café", "utf-16-le")],
)
@pytest.mark.parametrize("n_plain_rows", [3, 50_000])
def test_one_foreign_word_is_decoded_wherever_it_stands(saved, word, encoding, n_plain_rows):
    text = "n,word\n" + "1,a\n" * n_plain_rows + f"2,{word}\n"
    assert read_table(saved(text.encode(encoding)))["word"].iloc[-1] == word


def test_only_windows_1252_is_pointed_out(saved):
    for encoding in ("cp1252", "utf-8"):
        notes = read_training(saved(TABLE.replace("east", "café").encode(encoding))).notes
        assert ("Windows-1252" in notes[0]) == (encoding == "cp1252")


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("男 女", "gbk"),
        ("男性 女性", "cp932"),
        ("남 여", "cp949"),
        ("臺北市 高雄市", "big5"),
        ("да нет", "cp1251"),
        ("Москва Омск", "koi8-r"),
        ("Αθήνα Βόλος", "cp1253"),
    ],
)
def test_another_script_is_not_taken_for_windows_1252(saved, words, encoding):
    first, second = words.split()
    path = saved(TABLE.replace("east", first).replace("west", second).encode(encoding))
    with pytest.raises(InputError, match="give its --encoding"):
        read_table(path)
    assert list(read_table(path, encoding=encoding)["ward"]) == [first, second, first]


@pytest.mark.parametrize("word", ["Avaliação", "Größe", "hyvää", "€€€", "10³/µL", "5 °C", "à"])
def test_western_text_is_not_taken_for_another_script(saved, word):
    assert read_table(saved(TABLE.replace("east", word).encode("cp1252")))["ward"][0] == word


def test_utf_8_with_a_row_in_windows_1252_is_not_garbled(saved):
    with pytest.raises(InputError, match="give its --encoding"):
        read_table(saved(TABLE.replace("east", "café").encode() + b"5,caf\xe9,ill\n"))


def test_stray_control_characters_are_still_text(saved):
    word = "é\x19\x1a\x1b"
    assert read_table(saved(TABLE.replace("east", word)))["ward"][0] == word


def test_a_zip_of_one_table(saved, columns_of):
    members = {"data/ward.csv": TABLE, "__MACOSX/data/._ward.csv": "x", "README.txt": "Hello"}
    assert columns_of(read_table(saved(zipped(members), "ward.zip"))) == COLUMNS
    with pytest.raises(InputError, match="holds 2 files"):
        read_table(saved(zipped({"a.csv": TABLE, "b.csv": TABLE}), "two.zip"))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.rds", "R data"),
        ("a.json.gz", "JSON"),
        ("a.sqlite", "a database"),
        *[(f"a.{suffix}", suffix) for suffix in ("sav", "dta", "sas7bdat")],
        ("a.xlsx", "as a workbook"),
        *[(f"a.{suffix}", "not what its name says") for suffix in ("zip", "parquet", "csv.gz")],
    ],
)
def test_another_format_is_named(saved, name, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(TABLE, name))


@pytest.mark.parametrize("other", ["n/a", "2,5"])
def test_a_text_cell_leaves_a_workbooks_numbers_alone(tmp_path, other):
    book_of([["x", "y"], [1.234, "a"], [other, "b"], [2.345, "a"], [1000, "b"]]).save(
        tmp_path / "book.xlsx"
    )
    expected = [1.234, 2.5 if other == "2,5" else np.nan, 2.345, 1000]
    np.testing.assert_array_equal(read_table(tmp_path / "book.xlsx")["x"], expected)


def test_merged_cells_fill_their_range_and_a_hidden_sheet_is_passed_over(tmp_path, columns_of):
    book = book_of(
        [
            [None, "Ward survey"],
            [None, "ward", "Tests"],
            [None, None, "left", "right"],
            [None, "east", 1, 2],
            [None, None, 3, None],
            [None, "west", 5, 6],
        ]
    )
    for cells in ("B1:D1", "B2:B3", "C2:D2", "B4:B5", "C5:D5"):
        book.active.merge_cells(cells)
    hidden = book.create_sheet("Old", 0)
    hidden.sheet_state, book.active = "hidden", 1
    for row in [["ward", "left"], *[["north", 9]] * 50]:
        hidden.append(row)
    book.save(tmp_path / "book.xlsx")
    assert columns_of(read_table(tmp_path / "book.xlsx")) == {
        "ward": ["east", "east", "west"],
        "left": [1, 3, 5],
        "right": [2, 3, 6],
    }
    assert len(read_table(tmp_path / "book.xlsx", sheet="old")) == 50


def test_merged_cells_in_opendocument(saved, columns_of):
    def cell(text, spans=""):
        typed = f'office:value-type="string" {spans}'
        return f"<table:table-cell {typed}><text:p>{text}</text:p></table:table-cell>"

    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    covered = "<table:covered-table-cell/>"
    rows = [
        cell("ward") + cell("left") + cell("right"),
        cell("east", 'table:number-rows-spanned="2"') + cell("a") + cell("b"),
        covered + cell("c", 'table:number-columns-spanned="2"') + covered,
        cell("west") + cell("a") + "<table:table-cell/>",
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        '<table:table table:name="a">'
        '<table:table-row table:number-rows-repeated="3"><table:table-cell/></table:table-row>'
        + "".join(f"<table:table-row>{margin}{row}</table:table-row>" for row in rows)
        + "</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": content,
    }
    assert columns_of(read_table(saved(zipped(members), "a.ods"), header=True)) == {
        "ward": ["east", "east", "west"],
        "left": ["a", "c", "a"],
        "right": ["b", "c", None],
    }


def test_a_stray_far_cell_is_refused_before_the_sheet_is_loaded(tmp_path, monkeypatch, columns_of):
    book = book_of([["x", "y"], [1, "a"], [2, "b"]])
    book.active["CV1000000"].number_format = "0%"
    book.save(tmp_path / "formatted.xlsx")
    assert columns_of(read_table(tmp_path / "formatted.xlsx")) == {"x": [1, 2], "y": ["a", "b"]}
    book.active["CV1000000"] = "x"
    book.save(tmp_path / "stray.xlsx")
    monkeypatch.delattr(workbook.calamine, "CalamineWorkbook")
    with pytest.raises(InputError, match="1,000,000 rows by 100 columns"):
        read_table(tmp_path / "stray.xlsx")


def test_whole_numbers_beyond_a_floats_precision_stay_apart(tmp_path):
    pd.DataFrame({"key": [2**60, 2**60 + 1]}).to_parquet(tmp_path / "a.parquet")
    assert list(read_table(tmp_path / "a.parquet")["key"]) == [str(2**60), str(2**60 + 1)]


def test_parquet_keeps_an_order_but_not_the_pandas_index(tmp_path):
    size = pd.Categorical(["small", "large", "medium"], ["small", "medium", "large"], ordered=True)
    frame = pd.DataFrame({"size": size, "state": COLUMNS["state"]}, index=[7, 2, 5])
    frame.to_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(
        read_table(tmp_path / "a.parquet")[["size"]], frame[["size"]].reset_index(drop=True)
    )
    assert list(read_table(tmp_path / "a.parquet")) == ["size", "state"]
    frame.rename_axis("bed").to_parquet(tmp_path / "named.parquet")
    assert read_training(tmp_path / "named.parquet").y.name == "state"


def test_parquet_durations_keep_their_values(tmp_path):
    frame = pd.DataFrame({"stay": pd.to_timedelta(["3 days", None, "5 hours"])})
    frame.to_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.parquet"), frame)


@pytest.mark.parametrize("index", [None, [3, 1, 2]])
def test_parquet_without_columns_is_refused(tmp_path, index):
    pd.DataFrame(index=index).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(InputError, match="is empty"):
        read_training(tmp_path / "a.parquet")


def test_spss_labels_and_missing_codes(tmp_path, columns_of):
    pyreadstat.write_sav(
        pd.DataFrame({"pain": [3, 1, 9, 2], "years": [0, 12, 999, 30]}),
        tmp_path / "a.sav",
        variable_value_labels={
            "pain": {1: "slight", 2: "moderate", 3: "bad", 9: "refused"},
            "years": {0: "never", 999: "refused"},
        },
        missing_ranges={"pain": [9], "years": [999]},
        variable_measure={"pain": "ordinal"},
    )
    table = read_table(tmp_path / "a.sav")
    assert columns_of(table) == {
        "pain": ["bad", "slight", None, "moderate"],
        "years": [0, 12, None, 30],
    }
    assert list(table["pain"].cat.categories) == ["slight", "moderate", "bad"]
    assert table["pain"].cat.ordered
    assert read_table(tmp_path / "a.sav", types={"pain": "number"})["pain"][0] == 3


def test_the_model_decides_between_labels_and_codes(tmp_path):
    """Training saw a scale with labels at its ends, and a column with one code unlabelled."""
    labels = {"pain": {1: "none", 5: "worst"}, "site": {1: "arm", 2: "leg", 3: "hip"}}
    new = pd.DataFrame({"pain": [1, 5], "site": [2, 4], "y": ["a", "b"]})
    pyreadstat.write_sav(new, tmp_path / "new.sav", variable_value_labels=labels)
    schema = Schema((Column("pain"), Column("site", ("arm", "leg", "hip", "4"))))
    frame = read_labelled(tmp_path / "new.sav", schema, Target("y", ("a", "b")), [0, 1]).frame
    assert frame.to_dict("list") == {"pain": [1, 5], "site": ["leg", "4"]}


def test_stata_and_sas(tmp_path, columns_of):
    frame = pd.DataFrame(COLUMNS)
    frame.astype({"ward": "category"}).to_stata(tmp_path / "a.dta", write_index=False)
    pyreadstat.write_xport(frame, tmp_path / "a.xpt")
    assert columns_of(read_table(tmp_path / "a.dta")) == COLUMNS
    assert columns_of(read_table(tmp_path / "a.xpt")) == COLUMNS
    tagged = pd.DataFrame({"x": [1.0, "a", 3.0]})
    pyreadstat.write_dta(tagged, tmp_path / "b.dta", missing_user_values={"x": ["a"]})
    assert columns_of(read_table(tmp_path / "b.dta")) == {"x": [1, None, 3]}


@pytest.mark.parametrize("stem", ["a", "formats"])
def test_sas_labels_come_from_a_catalog(tmp_path, monkeypatch, stem):
    """Only SAS writes these two files, so pyreadstat's readers are given a Stata file instead."""
    for name, labels in (("a.dta", {1: "x", 2: "y"}), (f"{stem}.sas7bcat", {1: "east", 2: "west"})):
        ward = pd.DataFrame({"ward": [2, 1]})
        pyreadstat.write_dta(ward, tmp_path / name, variable_value_labels={"ward": labels})
    (tmp_path / "a.sas7bdat").write_bytes((tmp_path / "a.dta").read_bytes())
    monkeypatch.setattr(pyreadstat, "read_sas7bdat", pyreadstat.read_dta)
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", pyreadstat.read_dta)
    assert list(read_table(tmp_path / "a.sas7bdat")["ward"]) == ["west", "east"]
    assert list(read_table(tmp_path / "a.dta")["ward"]) == ["y", "x"]


def test_a_wide_stata_file_is_refused_by_its_header(tmp_path, monkeypatch):
    pd.DataFrame(COLUMNS).to_stata(tmp_path / "a.dta", version=119, write_index=False)
    monkeypatch.setattr(source, "MAX_COLUMNS", 2)
    monkeypatch.setattr(pyreadstat, "read_dta", None)
    with pytest.raises(InputError, match="more than 2 columns"):
        read_table(tmp_path / "a.dta")


DECLARED_CLASS = {
    "keel.dat": "@relation r\n@attribute state {ill, well}\n@attribute dose real[1.0, 4.0]\n"
    "@attribute ward {east, west}\n@inputs dose, ward\n@outputs state\n@data\n"
    "ill, 1.5, east\nwell, 2.5, west\nwell, 4, east\n",
    "orange.tab": "state\tdose\tward\tbed\nd\tc\teast west\ts\nclass\t\t\tmeta\n"
    "ill\t1.5\teast\ta\nwell\t2.5\twest\tb\nwell\t4\teast\ta\n",
    "c50.data": "ill,1.5,east\nwell,2.5,west\nwell,4,east\n",
}


@pytest.mark.parametrize("name", DECLARED_CLASS)
def test_the_declared_class_need_not_be_last(saved, columns_of, name):
    names = "state.\nstate: ill, well.\ndose: continuous.\nbig := dose > 2.\nward: east, west.\n"
    saved(names, "c50.names")
    training = read_training(saved(DECLARED_CLASS[name], name))
    assert training.y.name == "state"
    assert columns_of(training.X.join(training.y)) == COLUMNS


def test_a_tab_file_need_not_be_orange(saved, columns_of):
    assert columns_of(read_table(saved(TABLE.replace(",", "\t"), "plain.tab"))) == COLUMNS


def test_c45_escapes(saved, columns_of):
    saved("yes, no.\nat\\: site: a\\,b, c\\|d, e\\..\n", "a.names")
    table = read_table(saved("a\\,b,yes.\nc\\|d,no | remark\ne\\.,no.\n", "a.data"))
    assert columns_of(table) == {"at: site": ["a,b", "c|d", "e."], "class": ["yes", "no", "no"]}


def test_arff_row_weights(saved, columns_of):
    rows = "@data\n1.5,east,ill,{2.5}\n{0 2.5, 1 west, 2 well}, {4}\n4,east,well\n"
    training = read_training(saved(ARFF + rows, "a.arff"))
    assert columns_of(training.X.join(training.y)) == COLUMNS
    assert list(training.weights) == [2.5, 4, 1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,north,ill", 'line 7: "ward" does not declare "north"'),
        ("{0 2.5, 1 west", "line 7: this sparse row is cut"),
        ("{0 2.5, 1 west, 2", "line 7: this sparse row is cut"),
        ("{3 1}", "line 7: a sparse row"),
        ("1,east", "line 7: 2 values where 3 belong"),
    ],
)
def test_bad_arff_rows_are_refused(saved, row, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(f"{ARFF}@data\n1,east,ill\n{row}\n", "a.arff"))


def test_a_long_cell_is_read(saved):
    table = read_table(saved(f'n,text\n1,a\n\n2,"{"long " * 28_000}."\n'))
    assert len(table["text"][1]) == 140_001


def test_limits(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_COLUMNS", 2)
    monkeypatch.setattr(unpack, "MAX_LINE", 200_000)
    monkeypatch.setattr(unpack, "MAX_UNPACKED", 100_000)
    monkeypatch.setattr(workbook, "MAX_CELLS", 3)
    book_of([["x", "y"], [1, "a"]]).save(tmp_path / "book.xlsx")
    repeats = b"x,y\n" + b"1,a\n" * 100_000
    for path, message in [
        (saved(TABLE), "more than 2 columns"),
        (saved(f"{ARFF}@data\n", "a.arff"), "more than 2 columns"),
        (saved("x" * 400_000, "line.csv"), "has a line of over"),
        (saved(gzip.compress(repeats), "a.csv.gz"), "unpacks to over"),
        (saved(zipped({"a.csv": repeats}), "a.zip"), "unpacks to over"),
        (tmp_path / "book.xlsx", "limit is 3 cells"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(path)
