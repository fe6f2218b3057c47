rule evaluate:
    """Score one model on each masked copy of the test rows, and keep its predictions."""
    input:
        rerun_if_changed("evaluate"),
        model=plan.model,
        timing=plan.timing,
        train=rules.split.output.train,
        masked=plan.masked,
    output:
        scores=f"{SPLIT}/{{model}}/scores.jsonl",
        predictions=f"{SPLIT}/{{model}}/predictions.parquet",
    log:
        f"{LOGS}/evaluate-{{dataset}}-{{seed}}-{{model}}.log",
    priority: 5
    params:
        plan.method_code,
        cell=lambda wildcards: dict(wildcards),
        views=plan.views,
        options=plan.pricing,
    run:
        run_stage("evaluate", wildcards, input, output, params, log)


rule lose_columns:
    """Measure what a model loses when each single column is absent."""
    input:
        rerun_if_changed("lose_columns"),
        model=plan.model,
        test=rules.split.output.test,
    output:
        scores=f"{SPLIT}/{{model}}/columns.jsonl",
    log:
        f"{LOGS}/lose_columns-{{dataset}}-{{seed}}-{{model}}.log",
    priority: 5
    params:
        plan.method_code,
        cell=lambda wildcards: dict(wildcards),
        metric=lambda wildcards: settings.metric_for(wildcards.dataset),
        options=plan.pricing,
    run:
        run_stage("lose_columns", wildcards, input, output, params, log)


rule gather:
    """Put one split's scores into one file."""
    input:
        rerun_if_changed("gather"),
        parts=plan.scores,
    output:
        scores=f"{SPLIT}/all.jsonl",
    log:
        f"{LOGS}/gather-{{dataset}}-{{seed}}.log",
    priority: 6
    run:
        run_stage("gather", wildcards, input, output, params, log)


rule run_slice:
    """On a cluster, do everything from `split` to `gather` for one data set and seed, as one job."""
    input:
        rerun_if_changed("run_slice"),
        rules.download.output.table,
    output:
        scores=f"{SPLIT}/slice.jsonl",
    log:
        f"{LOGS}/run_slice-{{dataset}}-{{seed}}.log",
    resources:
        mem_mb=lambda _, input, attempt: plan.memory_mb(input.size_mb, attempt),
        runtime=lambda _, input, attempt: plan.minutes(input.size_mb, attempt),
    params:
        plan.slice_settings,
    run:
        run_stage("run_slice", wildcards, input, output, params, log, **study.inner_run(threads))


rule summarize:
    """Gather every score into tidy tables."""
    input:
        rerun_if_changed("summarize"),
        scores=study.gathered_scores,
        about=expand(rules.download.output.about, dataset=settings.datasets),
    output:
        metrics=f"{RESULTS}/metrics.csv",
        confusion=f"{RESULTS}/confusion.csv",
        column_loss=f"{RESULTS}/column_loss.csv",
        recall=f"{RESULTS}/recall.csv",
        times=f"{RESULTS}/times.csv",
        record=f"{RESULTS}/run.json",
    log:
        f"{LOGS}/summarize.log",
    localrule: True
    params:
        lambda _: settings.model_dump(),
        failures=lambda _: plan.failures,
    run:
        run_stage("summarize", wildcards, input, output, params, log, config=study.given)
        study.after_summary(output.metrics)
