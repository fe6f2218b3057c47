"""Put one split's scores into one file.

Snakemake's time for a job is quadratic in its inputs, so the summary cannot take the files
of all models directly.
"""

from pathlib import Path

from sturdyrules.files import write_bytes


def run(parts: list[str], scores: str) -> None:
    write_bytes(scores, b"".join(Path(part).read_bytes() for part in parts))
