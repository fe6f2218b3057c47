"""Timing Weka's learners, inside this process. It needs Debian's `weka` package."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.speed.timing import best

JAR = Path("/usr/share/java/weka.jar")
CLASSES = {"Prism": "rules.Prism", "JRip": "rules.JRip", "PART": "rules.PART", "J48": "trees.J48"}


def fit_time(name: str, X: pd.DataFrame, y: pd.Series) -> float:
    """Time the training call alone: not reading the rows, nor Java's compiler and collector."""
    import jpype

    if not jpype.isJVMStarted():
        jpype.startJVM(classpath=[str(JAR)])
    with TemporaryDirectory() as folder:
        _write_arff(X.assign(**{"class": y.astype("category")}), path := Path(folder, "rows.arff"))
        rows = jpype.JClass("weka.core.Instances")(jpype.JClass("java.io.FileReader")(str(path)))
    rows.setClassIndex(X.shape[1])
    learner = jpype.JClass(f"weka.classifiers.{CLASSES[name]}")
    learner().buildClassifier(type(rows)(rows, 0, min(len(X), 1000)))  # lets Java compile it
    return best(lambda: learner().buildClassifier(rows), time.thread_time)


def _write_arff(table: pd.DataFrame, path: Path) -> None:
    """Write columns and categories by number, so that nothing needs quoting."""
    header, columns = ["@relation table"], {}
    for i, (_, cells) in enumerate(table.items()):
        kind, columns[i] = "numeric", cells
        if cells.dtype == "category":
            kind = "{" + ",".join(map(str, range(len(cells.cat.categories)))) + "}"
            columns[i] = cells.cat.codes.astype("Int64").replace(-1, pd.NA)
        header.append(f"@attribute a{i} {kind}")
    body = pd.DataFrame(columns).to_csv(header=False, index=False, na_rep="?")
    path.write_text("\n".join([*header, "@data", body]))
