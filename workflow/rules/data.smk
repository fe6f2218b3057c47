# Later stages have higher priorities, so that one split is finished before many more are begun:
# each round of Snakemake's scheduler takes time for every job that is ready.


rule download:
    """Take a bundled table, a file or a URL, and keep it as a typed table."""
    input:
        lambda w: study.rerun_if_changed("download", w),
        study.sources_from_rules,
    output:
        table=f"{DATASET}/table.arrow",
        about=f"{DATASET}/about.json",
    log:
        f"{LOGS}/download-{{dataset}}.log",
    priority: 9
    localrule: True
    params:
        lambda w: plan.data(w["dataset"]),  # not inputs, or their dates would count too
        options=lambda w: settings.datasets[w["dataset"]].loading,
    run:
        study.run_stage("download", wildcards, log, **input, **output, **params)


checkpoint name_splits:
    """Read from the table how many splits there are, where its groups decide that."""
    input:
        lambda w: study.rerun_if_changed("name_splits", w),
        table=rules.download.output.table,
    output:
        names=f"{DATASET}/splits.json",
    log:
        f"{LOGS}/name_splits-{{dataset}}.log",
    priority: 9
    localrule: True
    params:
        seeds=settings.seeds,
        scheme=lambda w: settings.scheme_for(w.dataset),
    run:
        study.run_stage("name_splits", wildcards, log, **input, **output, **params)


rule split:
    """Divide the rows into training and test rows."""
    input:
        lambda w: study.rerun_if_changed("split", w),
        table=rules.download.output.table,
    output:
        train=f"{SPLIT}/train.arrow",
        test=f"{SPLIT}/test.arrow",
    log:
        f"{LOGS}/split-{{dataset}}-{{seed}}.log",
    params:
        seed="{seed}",
        options=lambda w: settings.split_settings(w.dataset),
    run:
        study.run_stage("split", wildcards, log, **input, **output, **params)


rule discretize:
    """Choose the bins of the numeric columns."""
    input:
        lambda w: study.rerun_if_changed("discretize", w),
        train=rules.split.output.train,
        test=rules.split.output.test,
    output:
        bins=f"{SPLIT}/bins.json",
    log:
        f"{LOGS}/discretize-{{dataset}}-{{seed}}.log",
    priority: 1
    params:
        **settings.cra.model_dump(include={"discretizer", "n_bins", "bins_from"}),
    run:
        study.run_stage("discretize", wildcards, log, **input, **output, **params)


rule mask:
    """Mask values in the test rows, the same ones for every model."""
    input:
        lambda w: study.rerun_if_changed("mask", w),
        train=rules.split.output.train,
        test=rules.split.output.test,
    output:
        masked=f"{SPLIT}/masked/{{mask}}_{{missing}}.arrow",
    log:
        f"{LOGS}/mask-{{dataset}}-{{seed}}-{{mask}}-{{missing}}.log",
    priority: 3
    params:
        seed="{seed}",
        level=lambda w: float(w.missing),
        options=lambda w: settings.masks[w.mask].model_dump(exclude={"shares", "datasets"}),
    run:
        study.run_stage("mask", wildcards, log, **input, **output, **params)
