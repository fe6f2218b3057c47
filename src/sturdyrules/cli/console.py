"""What commands share: progress, and outputs that appear whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any

from tqdm import tqdm

from sturdyrules.errors import InputError
from sturdyrules.files import atomic
from sturdyrules.progress import watch_steps

DELAY = 1.5  # seconds of work before progress is shown
CLEAR_LINE = "\r\x1b[K"  # takes a progress line away; it is drawn again below


@contextmanager
def progress(label: str, counter: str = "") -> Iterator[Any]:
    """If the work is long, show on stderr `counter`, in tqdm's format, a fit's step and a clock."""
    pause = 0.5 if sys.stderr.isatty() else 10  # a log wants few lines
    layout = f"{{desc}}{counter}{{postfix}} [{{elapsed}}]"
    done = Event()
    with (
        watch_steps() as positions,
        tqdm(desc=label, bar_format=layout, delay=DELAY, miniters=0, mininterval=pause) as bar,
    ):

        def tick() -> None:
            while not done.wait(0.5):
                bar.set_postfix_str(", ".join(positions), refresh=False)
                bar.update(0)

        ticker = Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield bar
        finally:
            done.set()
            ticker.join()
            bar.set_postfix_str("", refresh=False)


@contextmanager
def announce_compiling() -> Iterator[None]:
    """Say on stderr, once, when numba has to compile: that makes a first run much slower."""
    from numba.core import event  # slow to import, and not every command needs it

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: event.Event) -> None:
            if not self.announced:
                self.announced = True
                message = "Compiling for this machine. Later runs will skip this."
                print(CLEAR_LINE * sys.stderr.isatty() + message, file=sys.stderr, flush=True)

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


def check_output(path: Path | None, *inputs: Path | None) -> None:
    """Refuse, before any work is done, an output that is an input or that cannot be written."""
    if path is None:
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder; give -o a file name")
    if path.exists() and any(file and file.exists() and path.samefile(file) for file in inputs):
        raise InputError(f"{path} is an input, and would be overwritten; give -o another name")
    folder = path.resolve().parent
    if not _is_device(path) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{path} cannot be written: {path.parent} is absent or read-only")


@contextmanager
def output(path: Path | None) -> Iterator[Path]:
    """Yield a scratch file that, once whole, goes to `path` or else to stdout."""
    if path is not None and not _is_device(path):
        with atomic(path.resolve()) as scratch:
            yield scratch
        return
    with TemporaryDirectory() as folder:
        yield (scratch := Path(folder, "output"))
        with scratch.open("rb") as whole:
            if path is None:
                sys.stdout.flush()
                shutil.copyfileobj(whole, sys.stdout.buffer)
            else:
                with path.open("wb") as device:
                    shutil.copyfileobj(whole, device)


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file()
