"""The accuracy benchmark's config, tables and page agree with the workflow. No rival is needed."""

import json
import re
import subprocess

import pandas as pd
import pytest
import yaml
from manual import ROOT
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.accuracy import summary
from benchmarks.accuracy.tables import SOURCES
from benchmarks.page import fill
from sturdyrules.study.config import parse_config
from sturdyrules.study.home import bundled_tables, snakemake_command

FOLDER = ROOT / "benchmarks/accuracy"
CONFIG = yaml.safe_load((FOLDER / "config.yaml").read_text())
PAGE = (ROOT / "docs/benchmarks.md").read_text()


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Run the benchmark's config on a small table of each kind, with methods that are quick."""
    folder, tables = tmp_path_factory.mktemp("benchmark"), bundled_tables()
    small = {
        "datasets": {
            "two": {"source": str(tables["voting"])},
            "three": {"source": str(tables["iris"])},
            "iris": None,
        },
        "methods": ["cpar", "majority"],
        "split": {"scheme": "kfold", "folds": 2},
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG | small, sort_keys=False))
    subprocess.run([*snakemake_command(1), "results/metrics.csv"], cwd=folder, check=True)
    return folder / "results"


def test_the_config_names_tables_and_rivals_that_exist():
    config = parse_config(CONFIG)
    written = {name: [f"results/sources/{name}.csv"] for name in SOURCES}
    bundled = {name: [name] for name in bundled_tables()}
    assert {name: table.source for name, table in config.datasets.items()} == written | bundled
    defined = re.findall(r"^class (\w+)\(Rival\)", (FOLDER / "rivals.py").read_text(), re.M)
    rivals = {method.use for method in config.methods if not method.learner}
    assert rivals == {f"rivals.{name}" for name in defined}
    assert all(f"| `{name}` |" in PAGE for name in SOURCES)


def test_scores_equal_scikit_learns_on_the_saved_predictions(results):
    def mean_over_folds(method, score):
        files = results.glob(f"two/seed*/{method}/predictions.parquet")
        folds = [pd.read_parquet(file).query("missing == 0.5") for file in files]
        return sum(score(f["actual"], f["probability_republican"]) for f in folds) / len(folds)

    found = summary.read_scores(results).set_index(["dataset", "method", "view"])
    found = found.loc["two", "cpar", "50% masked"]
    skill = 1 - mean_over_folds("cpar", log_loss) / mean_over_folds("majority", log_loss)
    assert found["skill"] == pytest.approx(100 * skill)
    assert found["auc"] == pytest.approx(100 * mean_over_folds("cpar", roc_auc_score))


def test_the_page_takes_every_table_and_keeps_its_words(results):
    tables = summary.summarize(results)
    filled = fill(PAGE, tables)
    assert all(f"<!-- table: {name} -->\n\n{table}\n" in filled for name, table in tables.items())
    assert re.sub(r"(?m)^\|.*\n", "", filled) == re.sub(r"(?m)^\|.*\n", "", PAGE)
    assert "| majority | 50.0 (" in tables["AUC, two classes"]


def test_means_worst_cases_wins_and_times():
    scores = pd.DataFrame(
        {
            "dataset": ["a", "a", "b", "b", "c", "c"],
            "method": ["ours", "rival"] * 3,
            "view": "Whole",
            "skill": [10.0, 14.0, 30.0, 21.0, 50.0, 52.0],
            "size": [5, 100, 7, 300, 9, 2000],
            "seconds": [1.0, 2.0, 2.0, 6.0, 0.5, 5.0],
        }
    )
    assert summary.means(scores, "skill").T.to_dict("list") == {
        "ours": ["30.0 (4.0)", "a"],
        "rival": ["29.0 (9.0)", "b"],
    }
    assert summary.wins(scores, "skill").to_dict() == {"Whole": {"rival": "2 of 3"}}
    assert list(summary.size_and_time(scores).loc["rival"]) == ["300", "2,000", "3.0x", "10.0x"]


def test_the_dissertations_table_takes_the_best_k_of_the_ordered_strategy(tmp_path):
    columns = ["strategy", "missing", "k", "accuracy", "accuracy_with_fallback"]
    rows = [
        ("ordered", 0, 1, 0.9, 0.95),
        ("ordered", 4, 1, 0.5, 0.7),
        ("ordered", 4, 3, 0.6, 0.8),
        ("ordered", 4, 3, 0.7, 0.8),
        ("unordered", 4, 3, 1.0, 1.0),
    ]
    pd.DataFrame(rows, columns=columns).assign(dataset="a").to_csv(tmp_path / "metrics.csv")
    assert list(summary.dissertation(tmp_path).loc["a"]) == ["0.900", "0.500", "0.650", "0.700"]


def test_the_table_of_penalties_counts_one_run_and_prices_every_model_alike(tmp_path):
    config = parse_config(yaml.safe_load((FOLDER / "penalties.yaml").read_text()))
    (tmp_path / "run.json").write_text(json.dumps({"config": config.model_dump()}))
    ill, well, model = "hypothyroid", "negative", {"dataset": "thyroid", "method": "cpar"}
    counts = [(ill, ill, 40), (ill, well, 10), (well, ill, 25), (well, well, 425)]
    confusion = pd.DataFrame(counts, columns=["actual", "predicted", "rows"])
    confusion.assign(**model).to_csv(tmp_path / "confusion.csv")
    pd.DataFrame({"n_conditions": [6, 8]}).assign(**model).to_csv(tmp_path / "metrics.csv")
    assert list(summary.penalties(tmp_path).loc["CPAR"]) == ["2.0", "5.0", "0.450", "7"]
