"""Other learners. Each takes the data in its own form, untimed, and returns the calls to time."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

WEKA = Path("/usr/share/java/weka.jar")  # Debian's `weka` package
Steps = dict[str, Callable[[], object]]


def weka(learner: str, X: pd.DataFrame, y: Any, folder: Path) -> Steps:
    import jpype

    if not jpype.isJVMStarted():
        jpype.startJVM("-Xmx8g", classpath=[str(WEKA)])
    table = X.assign(label=y.astype("category"))
    if learner == "rules.Prism":  # it takes complete categories only; ours bins in the timed call
        numbers = table.select_dtypes("number")
        table = table.assign(**((numbers - numbers.min()) // numbers.std()))
        table = table.astype(object).fillna("unknown").astype(str).astype("category")
    header = ["@relation table"]
    for i, name in enumerate(table):
        if table[name].dtype == "category":
            kind = "{" + ",".join(map(str, range(len(table[name].cat.categories)))) + "}"
            table[name] = table[name].cat.codes.astype("Int64").replace(-1, pd.NA)
        else:
            kind = "numeric"
        header.append(f"@attribute a{i} {kind}")
    path = folder / "table.arff"
    path.write_text("\n".join([*header, "@data", ""]))
    table.to_csv(path, mode="a", header=False, index=False, na_rep="?")
    rows = jpype.JClass("weka.core.Instances")(jpype.JClass("java.io.FileReader")(str(path)))
    rows.setClassIndex(X.shape[1])
    return {"fit": lambda: jpype.JClass(f"weka.classifiers.{learner}")().buildClassifier(rows)}


def ripper(X: pd.DataFrame, y: Any, _: Path) -> Steps:
    from wittgenstein import RIPPER

    plain = X.astype(dict.fromkeys(X.select_dtypes("category"), object))
    one_class = y == y.iloc[0]  # it learns one class against the rest: less work than ours
    return {"fit": lambda: RIPPER(random_state=0).fit(plain, one_class, pos_class=True)}


def lightgbm(X: pd.DataFrame, y: Any, _: Path) -> Steps:
    from lightgbm import LGBMClassifier

    X = X.set_axis([f"a{i}" for i in range(X.shape[1])], axis=1)
    model, row = LGBMClassifier(n_estimators=100, n_jobs=1, verbose=-1), X[:1]
    return {
        "fit": lambda: model.fit(X, y),
        "predict": lambda: model.predict(X),
        "predict one": lambda: model.predict(row),
    }


def installed() -> dict[str, Callable[[pd.DataFrame, Any, Path], Steps]]:
    peers: dict[str, Any] = {}
    if WEKA.exists() and find_spec("jpype"):
        for learner in ("rules.Prism", "rules.JRip", "rules.PART", "trees.J48"):
            peers[f"weka-{learner.partition('.')[2].lower()}"] = partial(weka, learner)
    others = {"wittgenstein": ripper, "lightgbm": lightgbm}
    return peers | {name: peer for name, peer in others.items() if find_spec(name)}
