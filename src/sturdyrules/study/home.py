"""Where the workflow's own files are: inside an installed package, or at the top of a checkout."""

import sys
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
HOME = PACKAGE / "home" if (PACKAGE / "home").is_dir() else PACKAGE.parents[1]
SNAKEFILE = str(HOME / "Snakefile")


def bundled_tables() -> dict[str, Path]:
    return {path.stem: path for path in sorted((HOME / "data").glob("*.csv"))}


def snakemake_command(cores: int | str, snakefile: str = SNAKEFILE) -> list[str]:
    """Start the command that runs our workflow in the current folder, on this machine."""
    files = ["--snakefile", snakefile, "--workflow-profile", str(HOME / "profiles" / "default")]
    return [sys.executable, "-m", "snakemake", *files, "--cores", str(cores)]
