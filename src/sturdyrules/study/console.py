"""What the terminal shows of a run: one progress line, and errors without their tracebacks."""

import logging
import sys

from snakemake_interface_logger_plugins.common import LogEvent

CHATTER = (LogEvent.JOB_INFO, LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED)


class JobFailed(Exception):
    """A job failed, and its cause has been shown already."""


class Console(logging.Filter):
    """Stands between Snakemake and the terminal. Its own log file still gets everything."""

    def __init__(self) -> None:
        super().__init__()
        self._shown = 0
        self._live = sys.stderr.isatty()
        self.in_charge = False  # as a module of another workflow, we leave its progress alone
        for handler in logging.getLogger("snakemake.logging").handlers:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        event, text = getattr(record, "event", None), str(record.msg)
        if event == LogEvent.ERROR and JobFailed.__name__ in text:
            return False
        if not self.in_charge:
            return "missing provenance/metadata" not in text  # recipes take its place
        if event == LogEvent.PROGRESS:
            self._progress(record.done, record.total)  # type: ignore[attr-defined]
            return False
        return not (event in CHATTER or text.startswith("Select jobs"))

    def _progress(self, done: int, total: int) -> None:
        step = done * (200 if self._live else 10) // total
        if step > self._shown:
            self._shown = step
            line = f"[{'#' * (30 * done // total):30}] {done:,} of {total:,} jobs"
            end = "\r" if self._live and done < total else "\n"
            print(line, end=end, file=sys.stderr, flush=True)

    def error(self, message: str) -> None:
        clear = "\033[K" * self._live
        print(f"{clear}error: {message}", file=sys.stderr, flush=True)
