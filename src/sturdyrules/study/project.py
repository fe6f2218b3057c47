"""Running the workflow outside a checkout: `sturdyrules study` and `sturdyrules init`."""

import json
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sturdyrules.errors import InputError
from sturdyrules.files import write_text
from sturdyrules.study.config import RESERVED, parse_config
from sturdyrules.study.home import HOME, SNAKEFILE, snakemake_command

PROJECT_SNAKEFILE = """# Run with `snakemake --cores 8`. The settings are in config.yaml.

from sturdyrules.study.home import SNAKEFILE


include: SNAKEFILE


rule study:
    default_target: True
    input:
        rules.all.input,
"""


def run_study(
    data: Path | None,
    dataset: dict[str, Any],
    directory: Path,
    cores: int | None,
    keep_going: bool = False,
) -> int:
    """Run the study in a folder: on one table if given, else by its config, else the default.

    `dataset` is the table's entry in a config, without its source.
    """
    configured = (directory / "config.yaml").is_file()
    own = directory / "Snakefile"  # as `init` wrote it, it may have gained rules that make tables
    extended = data is None and own.is_file() and b"include: SNAKEFILE" in own.read_bytes()
    command = snakemake_command(cores or "all", own.name if extended else SNAKEFILE)
    command += ["--keep-going"] * keep_going
    with TemporaryDirectory() as scratch:
        if data is not None:
            settings = Path(scratch, "config.json")
            write_text(settings, json.dumps(_config_for(data, dataset, configured)))
            command += ["--configfile", str(settings)]
        elif not configured:
            command += ["--configfile", str(HOME / "config.yaml")]
        directory.mkdir(parents=True, exist_ok=True)
        return subprocess.run(command, cwd=directory).returncode


def init_project(directory: Path) -> list[Path]:
    """Write a config, a Snakefile that uses ours, and the profiles. Nothing is overwritten."""
    copied = [HOME / "config.yaml", *sorted(HOME.glob("profiles/*/config.yaml"))]
    files = {directory / path.relative_to(HOME): path.read_text() for path in copied}
    files[directory / "Snakefile"] = PROJECT_SNAKEFILE
    if existing := [path for path in files if path.exists()]:
        raise InputError(f"{existing[0]} exists already; choose another folder")
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_text(path, text)
    return list(files)


def _config_for(data: Path, dataset: dict[str, Any], configured: bool) -> dict[str, Any]:
    """Describe one table. Unless the user chose the grid, cut it to what the table allows."""
    from sturdyrules.study.checks import distinct_training_rows  # slow; `init` does without
    from sturdyrules.study.stages.download import load

    name = re.sub(r"[^\w .-]+", "_", data.name.removesuffix(".gz").rpartition(".")[0] or data.name)
    name = name[:50].strip(" .-") or "data"
    name += "-data" if re.fullmatch(RESERVED, name, re.IGNORECASE) else ""
    given: dict[str, Any] = {"datasets": {name: {"source": str(data.resolve()), **dataset}}}
    config = parse_config(given)
    sample, _ = load(**config.datasets[name].loading)
    if not configured:
        distinct = distinct_training_rows(config, name, sample)
        given["k"] = [k for k in config.k if k <= distinct]
        given["missing"] = [
            count for count in config.missing if count < len(sample.examples.values)
        ]
    return given
