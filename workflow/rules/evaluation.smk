rule evaluate:
    """Score one model on each masked copy of the test rows, and keep its predictions."""
    input:
        lambda w: study.rerun_if_changed("evaluate", w),
        model=branch(
            lambda w: w.model in plan.baselines,
            then=f"{SPLIT}/{{model}}/baseline.pickle",
            otherwise=f"{SPLIT}/{{model}}/model.json",
        ),
        timing=lambda w: f"{SPLIT}/{w.model}/timing.json" if w.model in plan.methods else [],
        train=rules.split.output.train,
        test=rules.split.output.test,
        masked=lambda w: [f"{SPLIT}/masked/{m}_{x}.arrow" for m, x in plan.views(w.dataset)],
    output:
        scores=f"{SPLIT}/{{model}}/scores.jsonl",
        predictions=f"{SPLIT}/{{model}}/predictions.parquet",
    log:
        f"{LOGS}/evaluate-{{dataset}}-{{seed}}-{{model}}.log",
    priority: 5
    params:
        lambda w: plan.code(w.model),
        cell=lambda w: dict(w),
        views=lambda w: plan.views(w.dataset),
        metric=lambda w: settings.metric_for(w.dataset),
        options=lambda w: settings.datasets[w.dataset].pricing,
    run:
        study.run_stage("evaluate", wildcards, log, **input, **output, **params)


rule gather:
    """Put one split's scores into one file."""
    input:
        lambda w: study.rerun_if_changed("gather", w),
        parts=lambda w: [f"{SPLIT}/{model}/scores.jsonl" for model in plan.models(w.dataset)],
    output:
        scores=f"{SPLIT}/all.jsonl",
    log:
        f"{LOGS}/gather-{{dataset}}-{{seed}}.log",
    priority: 6
    run:
        study.run_stage("gather", wildcards, log, **input, **output, **params)


rule run_slice:
    """On a cluster, do everything from `split` to `gather` for one data set and seed, as one job."""
    input:
        lambda w: study.rerun_if_changed("run_slice", w),
        rules.download.output.table,
    output:
        scores=f"{SPLIT}/slice.jsonl",
    log:
        f"{LOGS}/run_slice-{{dataset}}-{{seed}}.log",
    resources:
        mem_mb=plan.memory_mb,
        runtime=plan.minutes,
    params:
        lambda _: settings.model_dump(exclude={"datasets", "seeds", "results"}),
        lambda w: settings.datasets[w.dataset].model_dump(),
        lambda _: [rule_checksum(*SPLIT_RULES), plan.all_code],
    run:
        study.run_stage("run_slice", wildcards, log, **output, plan=plan, cores=threads)


rule summarize:
    """Gather every score into tidy tables."""
    input:
        lambda w: study.rerun_if_changed("summarize", w),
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
        config=lambda _: settings.as_file(),
        failures=lambda _: plan.failures,
    run:
        study.run_stage("summarize", wildcards, log, **input, **output, **params)
        study.discard_conclusions()
