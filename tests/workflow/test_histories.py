"""Whatever has happened in a project, a run leaves what a run from nothing would.

Set HISTORIES to play more than the usual two.
"""

import os
import random
import re
import shutil
import time

import pytest
from projects import METRICS, add_sites

SKLEARN = """
from sklearn.tree import DecisionTreeClassifier
import helper

class Tree(DecisionTreeClassifier):
    def fit(self, X, y):
        return super().fit(X[:: helper.STRIDE], y[:: helper.STRIDE])

    def predict_proba(self, X):
        return (super().predict_proba(X) + helper.SMOOTHING) / (1 + 3 * helper.SMOOTHING)
"""
HELPER = "STRIDE = 1\nSMOOTHING = 0.125\n"
THEIRS = {"name": "theirs", "use": "theirs.Tree"}
FLOWERS = {"flowers": {"source": "flowers.csv"}}
SITES = {"source": "sites.csv", "target": "class", "group": "site"}
CONFIGS = {
    "datasets": [
        FLOWERS,
        FLOWERS | {"sites": SITES | {"split": {"scheme": "leave_one_group_out"}}},
        FLOWERS | {"sites": SITES | {"split": {"scheme": "kfold", "folds": 2}}},
    ],
    "methods": [
        ["cra", {"name": "m", "use": "prism"}, THEIRS],
        ["cra", {"name": "m", "use": "majority"}, THEIRS],
        ["cra", {"name": "m", "use": "prism", "settings": {"n_bins": 3}}, THEIRS],
        [{"name": "m", "use": "naive-bayes"}, THEIRS],
    ],
    "k": [[2], [2, 3]],
    "missing": [[1], [1, 2]],
    "seeds": [[0], [0, 1], [1]],
    "split": [{}, {"test_share": 0.4}],
    "cra": [{}, {"n_bins": 4}],
}
MASKING = 'run_stage("mask", wildcards, log, **input, **output, **'
TRAINING = "src/sturdyrules/study/stages/train.py"
FIRST_ROW = "\n5.1,3.5,1.4,0.2,"
EDITS = {  # each changes the scores: a file, a piece of its text, and what takes that one's place
    "data": ("flowers.csv", FIRST_ROW, "\n7.9,2.0,6.9,2.5,Iris-setosa" * 9 + FIRST_ROW),
    "our code": (TRAINING, "    codes = ", "    clusters = np.roll(clusters, 25)\n    codes = "),
    "their fit": ("helper.py", "STRIDE = 1", "STRIDE = 10 - 1"),
    "their predict": ("helper.py", "SMOOTHING = 0.125", "SMOOTHING = 0.5"),
    "a rule's body": (
        "workflow/rules/data.smk",
        MASKING + "params",
        MASKING + 'dict(params, seed="9")',
    ),
}
OWN_FILES = [f"results/{name}" for name in ("figures/a.svg", "tables/a.csv", "logs/a.log", "a.txt")]
UNSTEADY = re.compile(r"^logs/|\.fingerprints/|/timing\.json$|/(scores|all)\.jsonl$|^times\.csv$")
STEPS = 7


class History:
    def __init__(self, project, seed):
        self.project, self.random = project, random.Random(seed)
        self.edited, self.told = set(), []
        project.write("theirs.py", SKLEARN)
        project.write("helper.py", HELPER)
        add_sites(project)
        project.configure(**{key: values[0] for key, values in CONFIGS.items()})
        for name in OWN_FILES:
            project.write(name, "mine")

    def play(self, event):
        self.told.append((event.__name__, event(self)))

    def configure(self):
        key = self.random.choice([*CONFIGS, "methods", "methods", "datasets"])
        self.project.configure(**{key: (value := self.random.choice(CONFIGS[key]))})
        return key, value

    def edit_or_undo(self):
        edit = self.random.choice([*EDITS, *sorted(self.edited)])
        name, old, new = EDITS[edit]
        self.project.replace(name, *((new, old) if edit in self.edited else (old, new)))
        self.edited ^= {edit}
        return edit

    def copy(self):
        """Copy as `cp -r` does, which dates the files in no useful order."""
        old = self.project
        self.project = old.copy(old.folder.with_name(f"copy{len(self.told)}"))
        files = self.cached_files()
        for file in self.random.sample(files, len(files)):
            file.touch()

    def touch(self):
        return self.damage(lambda file: file.touch())

    def empty(self):
        return self.damage(lambda file: file.write_bytes(b""))

    def delete(self):
        return self.damage(lambda file: file.unlink())

    def delete_a_folder(self):
        folders = {file.parent for file in self.cached_files()}
        folder = self.random.choice(sorted(folders - {file.parent for file in self.own_files()}))
        shutil.rmtree(folder)
        return folder.name

    def alter_unseen(self):
        def alter(file):
            status = file.stat()
            file.write_bytes(file.read_bytes().replace(b"1", b"2"))
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

        return self.damage(alter)

    def delete_metadata(self):
        shutil.rmtree(self.project.folder / ".snakemake", ignore_errors=True)

    def run_a_part(self):
        target = self.random.choice(["seed0/theirs/baseline.pickle", "seed1/all.jsonl"])
        self.project.run(f"results/flowers/{target}")
        return target

    def kill(self):
        """Kill a run once it has finished a few jobs."""
        records = self.project.folder / "results/.fingerprints"
        since, wanted = time.time(), self.random.randint(1, 6)
        run = self.project.start(METRICS)
        while run.process.is_alive():
            if sum(file.stat().st_mtime > since for file in records.glob("[a-z]*.json")) >= wanted:
                break
            time.sleep(0.005)
        run.process.kill()
        run.wait()
        return wanted

    def damage(self, action):
        files = self.random.sample(self.cached_files(), 2)
        for file in files:
            action(file)
        return [str(file.relative_to(self.project.folder)) for file in files]

    def own_files(self):
        return {self.project.folder / name for name in OWN_FILES}

    def cached_files(self):
        own = self.own_files()
        files = sorted(self.project.folder.glob("results/**/*"))
        return [file for file in files if file.is_file() and file not in own]


CHANGES = [History.configure, History.edit_or_undo]
ACCIDENTS = [
    *[History.copy, History.touch, History.empty, History.delete, History.alter_unseen],
    *[History.delete_a_folder, History.delete_metadata, History.run_a_part, History.kill],
]


def results(project):
    folder = project.folder / "results"
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*")}
    return {n: f.read_bytes() for n, f in files.items() if f.is_file() and not UNSTEADY.search(n)}


def run_and_compare(history, clean, *targets):
    project = history.project
    runs = [project.start(*targets)]
    sources = {"config.yaml", *(name for name, _, _ in EDITS.values())}
    changed = [name for name in sources if clean.read(name) != project.read(name)]
    if changed or not targets:  # otherwise the last clean run is still the answer
        for name in changed:
            clean.write(name, project.read(name).decode())
        clean.clear()
        runs.append(clean.start(*targets))
    for run in runs:
        output = run.wait()
        assert run.process.exitcode == 0, (history.told, output)
    found, expected = results(project), results(clean)
    assert [name for name in expected if found.get(name) != expected[name]] == [], history.told
    assert [project.read(name) for name in OWN_FILES] == [b"mine"] * len(OWN_FILES)
    return found, expected


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES", 2))))
def test_any_history_ends_in_the_results_of_a_clean_run(fresh, tmp_path, seed):
    history = History(fresh, seed)
    fresh.run(METRICS)
    clean = fresh.copy(tmp_path / "clean")
    accidents = history.random.sample(ACCIDENTS, len(ACCIDENTS))
    for step in range(STEPS):
        events = [accidents[step], accidents[-step]]
        events[:0] = history.random.choices(CHANGES, k=history.random.randint(0, 2))
        for event in events:
            history.play(event)
        targets = [METRICS] if step < STEPS - 1 else []
        found, expected = run_and_compare(history, clean, *targets)

    def final(files):  # without the folders in which other settings' files stay as a cache
        return {name for name in files if "/seed" not in name and not name.startswith("sites/")}

    own = {name.removeprefix("results/") for name in OWN_FILES}
    assert final(found) - own == final(expected) - own
    assert "Nothing to be done" in history.project.run()


def test_each_edit_changes_the_scores(fresh):
    """Or the histories would prove nothing about it."""
    History(fresh, 0)
    fresh.run(METRICS)
    for edit in EDITS.values():
        before = fresh.read()
        fresh.replace(*edit)
        fresh.run(METRICS)
        assert fresh.read() != before, edit
