rule refit:
    """Fit the best readable method on all rows, ready for `sturdyrules predict`."""
    input:
        lambda w: study.rerun_if_changed("refit", w),
        table=rules.download.output.table,
        record=rules.summarize.output.record,
    output:
        model=f"{DATASET}/model.json",
        text=f"{DATASET}/rules.txt",
    log:
        f"{LOGS}/refit-{{dataset}}.log",
    resources:
        mem_mb=plan.memory_mb,
        runtime=plan.minutes,
    params:
        lambda _: plan.code(*plan.learners),
        dataset="{dataset}",
        methods=lambda _: plan.learners,
    run:
        study.run_stage("refit", wildcards, log, **input, **output, **params)


rule report:
    """Answer, on one page, which model to trust when values go missing."""
    input:
        lambda w: study.rerun_if_changed("report", w),
        **rules.summarize.output,
        models=expand(rules.refit.output.model, dataset=plan.refitted),
    output:
        page=report(f"{RESULTS}/report.html", category="Results"),
    log:
        f"{LOGS}/report.log",
    localrule: True
    params:
        # The folders are not outputs: Snakemake would empty them, of the user's own files too.
        figures=lambda _: f"{RESULTS}/figures",
        tables=lambda _: f"{RESULTS}/tables",
    run:
        study.run_stage("report", wildcards, log, **input, **output, **params)
        study.findings.append(f"{output.page:32} the report")
