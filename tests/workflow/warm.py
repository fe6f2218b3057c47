"""What the fork server loads once, so that each run of Snakemake in these tests need not."""

import gc
import multiprocessing
import os
import signal
import sys
from importlib import import_module

LIBRARIES = [
    *["snakemake.cli", "matplotlib.figure", "matplotlib.backends.backend_svg", "scipy.stats"],
    *["sklearn.ensemble", "sklearn.impute", "sklearn.compose", "pyarrow.parquet", "numba"],
    *["smart_open", "yte", "jinja2", "chardet", "filelock", "msgspec", "pyarrow.csv"],
    *["matplotlib.backends.backend_pdf", "fontTools.subset"],
]


def load_libraries():
    for name in LIBRARIES:
        import_module(name)
    sys.modules["numba"].njit(lambda x: x + 1)(1)  # numba sets itself up at its first compilation
    sys.modules["snakemake.cli"].get_argument_parser()  # which looks for plugins
    gc.freeze()  # or each fork's collector would walk, and so copy, all of this


def snakemake(arguments, folder, environment, output, prepare):
    """Act as the `snakemake` command. None of our modules is loaded yet, so edits take effect."""
    assert "sturdyrules" not in sys.modules
    os.chdir(folder)
    os.environ.update(environment)
    sys.path[:0] = environment["PYTHONPATH"].split(os.pathsep)
    sys.argv = ["snakemake", *arguments]
    signal.signal(signal.SIGINT, signal.default_int_handler)
    file = os.open(output, os.O_WRONLY | os.O_APPEND)
    os.dup2(file, 1)
    os.dup2(file, 2)
    if prepare:
        prepare()
    try:
        sys.modules["snakemake.cli"].main(arguments)
    finally:  # a forked process would wait for the idle workers, where a real one stops them
        for worker in multiprocessing.active_children():
            worker.kill()


if "pytest" not in sys.modules:
    load_libraries()
