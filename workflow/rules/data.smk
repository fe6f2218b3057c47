# Later stages have higher priorities, so that one split is finished before many more are begun:
# each round of Snakemake's scheduler takes time for every job that is ready.


rule download:
    """Take a bundled table, a file or a URL, and keep it as a typed table."""
    input:
        recipe=study.recipe("download/{dataset}"),
    output:
        table=DATASET + "/table.arrow",
        about=DATASET + "/about.json",
    priority: 9
    localrule: True
    run:
        study.run(wildcards, **input, **output, check=study.check_table(wildcards.dataset))


rule split:
    """Divide the rows, class by class, into training and test rows."""
    input:
        recipe=study.recipe("split"),
        table=rules.download.output.table,
    output:
        train=SPLIT + "/train.arrow",
        test=SPLIT + "/test.arrow",
    run:
        study.run(wildcards, **input, **output, seed=wildcards.seed)


rule discretize:
    """Choose the bins of the numeric columns."""
    input:
        recipe=study.recipe("discretize"),
        train=rules.split.output.train,
        test=rules.split.output.test,
    output:
        bins=SPLIT + "/bins.json",
    priority: 1
    run:
        study.run(wildcards, **input, **output)


rule mask:
    """Hide values in the test rows, the same ones for every model."""
    input:
        recipe=study.recipe("mask/{mask}"),
        train=rules.split.output.train,
        test=rules.split.output.test,
    output:
        masked=SPLIT + "/masked/{mask}_{missing}.arrow",
    priority: 1
    run:
        study.run(wildcards, **input, **output, seed=wildcards.seed, level=float(wildcards.missing))
