rule evaluate:
    """Score one model on one masked copy of the test rows."""
    input:
        recipe=study.recipe("evaluate/{dataset}"),
        model=study.model,
        masked=rules.mask.output.masked,
    output:
        scores=SPLIT + "/{model}/{mask}_{missing}.jsonl",
    priority: 5
    run:
        study.run(wildcards, **input, **output, cell=dict(wildcards))


rule lose_columns:
    """Measure what a model loses when each single column is absent."""
    input:
        recipe=study.recipe("lose_columns"),
        model=study.model,
        test=rules.split.output.test,
    output:
        scores=SPLIT + "/{model}/columns.jsonl",
    priority: 5
    run:
        study.run(wildcards, **input, **output, cell=dict(wildcards))


rule gather:
    """Put one split's scores into one file."""
    input:
        recipe=study.recipe("gather"),
        cells=lambda wildcards: list(study.cells(**wildcards)),
    output:
        scores=SPLIT + "/all.jsonl",
    priority: 6
    run:
        study.run(wildcards, **input, **output)


rule run_slice:
    """On a cluster, do everything from `split` to `gather` for one data set and seed, as one job."""
    input:
        recipe=study.recipe("run_slice"),
        table=rules.download.output.table,
        inner_recipes=lambda wildcards: study.slice_recipes(wildcards.dataset),
    output:
        scores=SPLIT + "/slice.jsonl",
    resources:
        mem_mb=lambda _, input, attempt: study.memory_mb(input.size_mb, attempt),
        runtime=lambda _, input, attempt: study.minutes(input.size_mb, attempt),
    run:
        study.run(wildcards, input.recipe, **output, config=study.given, cores=threads)


rule summarize:
    """Gather every score into tidy tables."""
    input:
        recipe=study.recipe("summarize"),
        scores=lambda _: study.scores(by_slice=workflow.non_local_exec),
        about=expand(rules.download.output.about, dataset=study.config.datasets),
    output:
        metrics=RESULTS + "/metrics.csv",
        confusion=RESULTS + "/confusion.csv",
        column_loss=RESULTS + "/column_loss.csv",
        record=RESULTS + "/run.json",
    localrule: True
    run:
        study.run(wildcards, **input, **output)
