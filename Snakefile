# Compare classifiers while test values go missing. Run with `snakemake --cores 8`.

from copy import deepcopy

from snakemake.utils import min_version

from sturdyrules.study.session import Study

min_version("9.27")

# A key given on the command line replaces the file's; merging could never drop a data set.
overrides = deepcopy(config)


configfile: "config.yaml"


study = Study({**config, **overrides})
RESULTS = study.results
DATASET = RESULTS + "/{dataset}"
SPLIT = DATASET + "/seed{seed}"


wildcard_constraints:
    **study.wildcards,


include: "workflow/rules/data.smk"
include: "workflow/rules/training.smk"
include: "workflow/rules/evaluation.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/papers.smk"


rule all:
    default_target: True
    input:
        rules.report.output.page,


onstart:
    study.start(cores=1 if workflow.non_local_exec else workflow.cores)


onsuccess:
    study.finish()


onerror:
    study.explain_failures()
