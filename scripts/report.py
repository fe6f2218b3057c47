"""Draw the report in a process of its own, since matplotlib's settings are global."""

from sturdyrules.study.stages import report

files = {**snakemake.input, **snakemake.output}  # noqa: F821 (Snakemake provides it)
del files["recipe"]
report.run(**files)
