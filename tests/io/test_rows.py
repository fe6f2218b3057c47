"""No data row is dropped or shifted, and a ragged one is refused with its line."""

import numpy as np
import pandas as pd
import pytest

from sturdyrules import InputError
from sturdyrules.io import delimited, tidy
from sturdyrules.io.formats import open_source
from sturdyrules.io.source import Options


def streamed(path):
    """Return the rows that `predict` is given, by line."""
    with open_source(path, Options(), ["v", "z"]) as source:
        return {
            int(line): list(row.values())
            for rows in tidy.stream(source)
            for line, row in zip(rows.lines, rows.cells.to_pylist(), strict=True)
        }


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("firm,v,z\nNorth,100,101\nSouth,70,71\nTotal,80,82\n", [2, 3, 4]),
        ("firm,v,z\nNorth,100,101\nSouth,70,71\nTotal,170,172\n", [2, 3]),
        ("id,v,z\nA1,,\n2,70,71\n3,80,82\n4,1,2\n", [2, 3, 4, 5]),
        ("id,v,z\n,n/a,n/a\n2,70,71\n3,80,82\n4,1,2\n", [2, 3, 4, 5]),
        ("id,v,z\n,kg,(cm)\n2,70,71\n3,80,82\n4,1,2\n", [3, 4, 5]),
        ("v,z\n,\n1,2\n,\n3,4\n,\n", [2, 3, 4, 5, 6]),
        ("id,v,z\n#1,1,2\n# a comment\n#2,3,4\n\n", [2, 4]),
        ("v\n1\n\n3\n", [2, 3, 4]),
        ("rose;2.19\nwhite;0.58\nred;0.38\n\n\n", [1, 2, 3]),
        (",,3\n1,2,3\n4,5,6\n", [1, 2, 3]),
    ],
)
def test_each_data_row_is_kept(saved, text, lines):
    assert list(streamed(saved(text))) == lines


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,v,z\n#1,1,2\n#2,1,5,2\n#3,1,2\n", "line 3: 4 values where 3"),
        ("id,v,z\n#1,1,2\n#2\n#3,1,2\n", "line 3: 1 value where 3"),
        ("v,z\n100,101,5\n70,71,6\n80,81,7\n", "line 2: 3 values where 2"),
        ("v,z\n1,101,5\n2,71,6\n3,81,7\n", "line 2: 3 values where 2"),
        ("id,v,z\n100,101\n70,71\n80,81\n", "line 2: 2 values where 3"),
        ("1,2\n1,2,3\n4,5,6\n7,8,9\n", "line 1: 2 values where 3"),
    ],
)
def test_a_ragged_row_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        streamed(saved(text))


@pytest.mark.parametrize(
    ("text", "first_row"),
    [
        ('"v";"z"\n"1";5;6\n"2";7;8\n', ["1", "5", "6"]),
        ('"v" "z"\n"4" 5 6\n"9" 7 8\n', ["4", "5", "6"]),
        ("v,z\n5,6,\n7,8,\n", ["5", "6"]),
        ("v,z\n'5','a, b'\n'7','c'\n", ["5", "a, b"]),
        ("v,z\n5,'t Hooft\n7,O'Neil\n", ["5", "'t Hooft"]),
        ('v,z\n5,3" pipe\n7,8\n', ["5", '3" pipe']),
    ],
)
def test_cells_stay_in_their_columns(saved, text, first_row):
    assert streamed(saved(text, "table.txt"))[2] == first_row


@pytest.mark.parametrize("seed", range(20))
def test_rows_and_lines_do_not_depend_on_where_blocks_end(saved, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    words = rng.choice(["a", "b, c", "two\nlines", 'an "x"', ""], 200, p=[0.9, *[0.025] * 4])
    frame = pd.DataFrame({"v": np.arange(200).astype(str), "z": words})
    lines = 2 + np.arange(200) + np.cumsum([0, *(words[:-1] == "two\nlines")])
    monkeypatch.setattr(delimited, "BLOCK", int(rng.integers(60, 400)))
    assert streamed(saved(frame.to_csv(index=False))) == dict(
        zip(lines, frame.to_numpy().tolist(), strict=True)
    )
