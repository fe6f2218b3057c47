# Compare classifiers while test values go missing. Run with `snakemake --cores 8`.
# docs/workflow.md describes the rules, and what makes a job run again.

from copy import deepcopy

from snakemake.utils import min_version

from sturdyrules.study.session import Study

min_version("9.27")

# A key given on the command line replaces the file's; merging could never drop a data set.
overrides = deepcopy(config)


configfile: "config.yaml"


study = Study({**config, **overrides}, workflow, rules, checkpoints)
plan, settings = study.plan, study.plan.config

# Each rule's first input is `rerun_if_changed(RULE)`. Its body, `run_stage(RULE, ...)`, calls
# sturdyrules.study.stages.RULE.run with the inputs, outputs and params that have names.
rerun_if_changed = study.rerun_if_changed
run_stage = study.run_stage

RESULTS = plan.results
LOGS = f"{RESULTS}/logs"
DATASET = f"{RESULTS}/{{dataset}}"
SPLIT = f"{DATASET}/seed{{seed}}"


wildcard_constraints:
    **plan.wildcard_patterns,


include: "workflow/rules/data.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/papers.smk"


rule all:
    default_target: True
    input:
        study.unless_finished(rules.report.output.page),


onstart:
    study.start()


onsuccess:
    study.finish()


onerror:
    study.fail()
