"""The compiled pass over a large file gives exactly what the general reader gives."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sturdyrules import InputError, read_table
from sturdyrules.io import compiled, delimited, read_training

pytestmark = pytest.mark.filterwarnings("ignore:column .* could not be read as dates")
N_ROWS = 1100  # more than the first rows, from which the compiled pass plans
USUAL = [
    ["1.5", "-0.25", "103.07", "", "7", "0.1", "-0", "123456789.012345"],
    ["1", "20", "300", "", "NA", "?", "-9"],
    ["1.125", "2.250", "8"],
    ["04", "10", "11"],
    ["east", "west", " east ", "", "Zürich", '"a, b"', '"say ""hi"""', '""', "n/a"],
    ['"1.5"', '"2"', "3"],
    ["2021-03-04", "2022-11-30"],
    ["TRUE", "false", "True"],
]
SURPRISES = [
    *("1e-3", "+4", ".5", "5.", "-", "007", "1 000", "0.1234567890123456789", "9" * 17, " 3"),
    *("inf", "nan", "four", "<0.5", '"1,5"', "12 kg", '3" pipe', '"two\nlines"', '"open', "a\tb"),
    *("\r", "\n", "\0", "[1..2]", "1.2.3", "--1"),
]


@pytest.fixture
def in_both_ways(monkeypatch):
    """Call a function with each reader, and say whether the compiled one took the file."""

    def call(read):
        results, taken, original = [], [], compiled.read_compiled
        with monkeypatch.context() as patch:
            patch.setattr(
                compiled, "read_compiled", lambda *a: taken.append(original(*a)) or taken[-1]
            )
            for sizes in (range(0), range(10**9)):
                patch.setattr(delimited, "COMPILED_SIZES", sizes)
                try:
                    results.append(read())
                except InputError as error:
                    results.append(str(error))
        return *results, any(taken)

    return call


def random_file(rng, surprise=None):
    kinds = [USUAL[at] for at in rng.permutation(len(USUAL))[: rng.integers(2, 6)]]
    columns = [rng.choice(np.array(cells, object), N_ROWS) for cells in [*kinds, ["1", "+2"]]]
    separator, newline = rng.choice([",", ",", ";", "\t"]), rng.choice(["\n", "\r\n"])
    if separator == ";":
        columns = [np.array([c.replace(".", ",") for c in cells], object) for cells in columns]
    if surprise is not None:
        columns[rng.integers(len(columns))][rng.choice([300, N_ROWS - 1])] = surprise
    rows = [[f"c{j}" for j in range(len(columns))], *zip(*columns, strict=True)]
    title = rng.choice(["", "\ufeff", f"A survey{newline}"])
    return title + newline.join(map(separator.join, rows)) + str(newline) * int(rng.integers(3))


def assert_same(expected, found):
    if isinstance(expected, str):
        assert found == expected
    else:
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
        assert found.attrs == expected.attrs


@pytest.mark.parametrize("seed", range(15))
def test_regular_files_are_taken_and_read_alike(saved, in_both_ways, seed):
    path = saved(random_file(np.random.default_rng(seed)))
    expected, found, taken = in_both_ways(lambda: read_table(path, unknown=["c0=-9", "c1=?"]))
    assert taken
    assert_same(expected, found)


@pytest.mark.parametrize("surprise", SURPRISES, ids=ascii)
def test_one_odd_cell_gives_the_same_table_or_message(saved, in_both_ways, surprise):
    rng = np.random.default_rng(list(surprise.encode()))
    for _ in range(2):
        path = saved(random_file(rng, surprise))
        assert_same(*in_both_ways(lambda: read_table(path))[:2])  # noqa: B023


@pytest.mark.parametrize("last", ["x,w,y", ",,", " , ,", "1,a", "# end", ",Total,1650", "2,rare,"])
def test_odd_rows_are_tidied_alike(saved, in_both_ways, last):
    rows = "".join(f"{n % 7}.5,{'ab'[n % 3 % 2]},{n % 2 + 1}\n" for n in range(N_ROWS))
    path = saved(f"x,w,y\n{rows}{last}\n")
    assert_same(*in_both_ways(lambda: read_table(path))[:2])
    assert_same(*in_both_ways(lambda: read_training(path).X)[:2])


def test_classes_and_groups_keep_their_spelling(saved, in_both_ways):
    rows = "".join(f"{10**13 + n // 4},{n % 9}.25,{n % 2}.0\n" for n in range(N_ROWS))
    path = saved(f"who,x,y\n{rows}")
    expected, found, taken = in_both_ways(lambda: read_training(path, group="who"))
    assert taken and found.group_labels == expected.group_labels
    pd.testing.assert_series_equal(found.y, expected.y)


def test_numbers_agree_with_float_and_many_words_stay_apart(saved, in_both_ways):
    rng = np.random.default_rng(0)
    numbers = [
        f"{rng.normal() * 10.0 ** rng.integers(7):.{rng.integers(10)}f}" for _ in range(9000)
    ]
    words = [f"w{n}" for n in rng.integers(6000, size=9000)]  # more than the cache holds
    path = saved("x,w\n" + "".join(map("{},{}\n".format, numbers, words)))
    _, found, taken = in_both_ways(lambda: read_table(path))
    assert taken and found.to_dict("list") == {"x": list(map(float, numbers)), "w": words}
    found.loc[0, "x"] = 1  # the frame is the user's to change


def test_parquets_own_dictionaries_are_not_taken_for_compiled_ones(tmp_path):
    cells = pa.DictionaryArray.from_arrays(pa.array([2, None, 0], pa.uint32()), ["a", "b", "c"])
    pq.write_table(pa.table({"w": cells}), tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet")["w"].cat.codes.tolist() == [1, -1, 0]
