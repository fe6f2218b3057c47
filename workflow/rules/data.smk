# Later stages have higher priorities, so that one split is finished before many more are begun:
# each round of Snakemake's scheduler takes time for every job that is ready.


rule download:
    """Take a bundled table, a file or a URL, and keep it as a typed table."""
    input:
        rerun_if_changed("download"),
        study.sources_from_rules,
    output:
        table=f"{DATASET}/table.arrow",
        about=f"{DATASET}/about.json",
    log:
        f"{LOGS}/download-{{dataset}}.log",
    priority: 9
    localrule: True
    params:
        study.source_checksums,
        options=lambda wildcards: settings.datasets[wildcards["dataset"]].loading,
    run:
        run_stage("download", wildcards, input, output, params, log)
        study.check_table(wildcards, output.table, log)


checkpoint name_splits:
    """Read from the table how many splits there are, where its groups decide that."""
    input:
        rerun_if_changed("name_splits"),
        table=rules.download.output.table,
    output:
        names=f"{DATASET}/splits.json",
    log:
        f"{LOGS}/name_splits-{{dataset}}.log",
    priority: 9
    localrule: True
    params:
        seeds=settings.seeds,
        scheme=lambda wildcards: settings.scheme_for(wildcards.dataset),
    run:
        run_stage("name_splits", wildcards, input, output, params, log)


rule split:
    """Divide the rows into training and test rows."""
    input:
        rerun_if_changed("split"),
        table=rules.download.output.table,
    output:
        train=f"{SPLIT}/train.arrow",
        test=f"{SPLIT}/test.arrow",
    log:
        f"{LOGS}/split-{{dataset}}-{{seed}}.log",
    params:
        seed="{seed}",
        options=lambda wildcards: settings.split_settings(wildcards.dataset),
    run:
        run_stage("split", wildcards, input, output, params, log)


rule discretize:
    """Choose the bins of the numeric columns."""
    input:
        rerun_if_changed("discretize"),
        train=rules.split.output.train,
        test=rules.split.output.test,
    output:
        bins=f"{SPLIT}/bins.json",
    log:
        f"{LOGS}/discretize-{{dataset}}-{{seed}}.log",
    priority: 1
    params:
        discretizer=settings.cra.discretizer,
        n_bins=settings.cra.n_bins,
        bins_from=settings.cra.bins_from,
    run:
        run_stage("discretize", wildcards, input, output, params, log)


rule mask:
    """Mask values in the test rows, the same ones for every model."""
    input:
        rerun_if_changed("mask"),
        train=rules.split.output.train,
        test=rules.split.output.test,
    output:
        masked=f"{SPLIT}/masked/{{mask}}_{{missing}}.arrow",
    log:
        f"{LOGS}/mask-{{dataset}}-{{seed}}-{{mask}}-{{missing}}.log",
    priority: 3
    params:
        seed="{seed}",
        level=lambda wildcards: float(wildcards.missing),
        options=plan.mask,
    run:
        run_stage("mask", wildcards, input, output, params, log)
