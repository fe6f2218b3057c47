"""A progress bar in place of four lines for each job. Snakemake finds it by the package's name."""

import logging
import sys

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

STREAMS = (sys.stderr, sys.stdout)  # as they are before any job redirects them to its log
CHATTER = (None, LogEvent.JOB_STARTED, LogEvent.JOB_FINISHED)


class LogHandler(LogHandlerBase):
    writes_to_stream = True
    writes_to_file = has_filter = has_formatter = needs_rulegraph = False
    _running = False
    _explained = 0  # failures that the study has explained, and Snakemake will repeat

    def emit(self, record: logging.LogRecord) -> None:
        stream, about = STREAMS[bool(self.common_settings.stdout)], vars(record)
        event, live = about.get("event"), stream.isatty()
        self._running |= event == LogEvent.JOB_STARTED
        self._explained += "repeated" in about
        chatter = self._running and event in CHATTER and record.levelno <= logging.INFO
        if event == LogEvent.PROGRESS:
            done, total = about["done"], about["total"]
            if live or 10 * done // total > 10 * (done - 1) // total:
                bar = f"[{'#' * (30 * done // total):30}] {done:,} of {total:,} jobs"
                print(bar, end="\r" if live and done < total else "\n", file=stream, flush=True)
        elif self._explained and about.get("exception") == "RuleException":
            self._explained -= 1
        elif self.common_settings.verbose or not (chatter or about.get("repeated")):
            print("\033[K" * live + self.format(record), file=stream, flush=True)
