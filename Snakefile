# Compare classifiers while test values go missing. Run with `snakemake --cores 8`.
# docs/workflow.md describes the rules, and what makes a job run again.

from copy import deepcopy

from snakemake.utils import min_version

from sturdyrules.study.fingerprints import RULES, code_checksum, rule_checksum
from sturdyrules.study.plan import SPLIT_RULES, any_of
from sturdyrules.study.session import Study

min_version("9.27")

# A key given on the command line replaces the file's; merging could never drop a data set.
overrides = deepcopy(config)


configfile: "config.yaml"


study = Study({**config, **overrides}, workflow, rules, checkpoints)
plan, settings, RESULTS = study.plan, study.plan.config, study.plan.results
LOGS = f"{RESULTS}/logs"
DATASET = f"{RESULTS}/{{dataset}}"
SPLIT = f"{DATASET}/seed{{seed}}"


wildcard_constraints:
    dataset=any_of(settings.datasets),
    seed=r"\d+(?:\.\d+)?",
    k=r"\d+",
    learner=any_of(plan.learners),
    baseline=any_of(plan.baselines),
    model=rf"k\d+|{any_of(plan.methods)}",
    mask=any_of(settings.masks),
    missing=r"[\d.e-]+",


include: "workflow/rules/data.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/papers.smk"


rule all:
    default_target: True
    input:
        study.unless_finished,
    params:
        lambda _: [settings.as_file(), *map(plan.data, settings.datasets)],
        lambda _: [rule_checksum(*RULES), code_checksum(Study.__module__), plan.all_code],


onstart:
    study.start()


onsuccess:
    study.finish()


onerror:
    study.fail()
