"""Put one split's scores into one file. Snakemake's time for a job is quadratic in its inputs,
so the summary cannot take every cell directly."""

from pathlib import Path

from sturdyrules.files import write_bytes


def run(cells: list[str], scores: str) -> None:
    write_bytes(scores, b"".join(Path(cell).read_bytes() for cell in cells))
