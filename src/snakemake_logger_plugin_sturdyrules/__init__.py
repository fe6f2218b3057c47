"""A Snakemake logger plugin that shows a progress bar in place of four lines for each job.

Snakemake finds plugins by their package's name, so this one cannot live inside `sturdyrules`.
The profiles choose it with `logger: sturdyrules`.
"""

import logging
import sys

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

BAR_WIDTH = 30


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False

    def __post_init__(self) -> None:
        to_stdout = self.common_settings.stdout
        self._stream = sys.stdout if to_stdout else sys.stderr
        self._live = self._stream.isatty()
        self._running = False
        self._step = 0
        self._explained = 0  # failures that the study has explained, and Snakemake will repeat
        self._causes: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        event = getattr(record, "event", None)
        if event == LogEvent.PROGRESS:
            self._show_progress(record.done, record.total)  # type: ignore[attr-defined]
        elif self._wanted(record, event) or self.common_settings.verbose:
            self._print(self.format(record))

    def _wanted(self, record: logging.LogRecord, event: LogEvent | None) -> bool:
        if event in (LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED):
            self._running = True
            return False
        if cause := getattr(record, "cause", None):
            self._explained += 1
            is_new = cause not in self._causes  # jobs that run side by side tend to fail alike
            self._causes.add(cause)
            return is_new
        if self._explained and getattr(record, "exception", None) == "RuleException":
            self._explained -= 1
            return False
        return not (self._running and event is None and record.levelno <= logging.INFO)

    def _show_progress(self, done: int, total: int) -> None:
        step = done * (200 if self._live else 10) // total
        if step > self._step:
            self._step = step
            line = f"[{'#' * (BAR_WIDTH * done // total):{BAR_WIDTH}}] {done:,} of {total:,} jobs"
            self._print(line, end="\r" if self._live and done < total else "\n")

    def _print(self, text: str, end: str = "\n") -> None:
        print("\033[K" * self._live + text, end=end, file=self._stream, flush=True)
