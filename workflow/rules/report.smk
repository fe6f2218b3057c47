rule refit:
    """Fit the best readable method on all rows, ready for `sturdyrules predict`."""
    input:
        rerun_if_changed("refit"),
        table=rules.download.output.table,
        record=rules.summarize.output.record,
    output:
        model=f"{DATASET}/model.json",
        text=f"{DATASET}/rules.txt",
    log:
        f"{LOGS}/refit-{{dataset}}.log",
    resources:
        mem_mb=lambda _, input, attempt: plan.memory_mb(input.size_mb, attempt),
        runtime=lambda _, input, attempt: plan.minutes(input.size_mb, attempt),
    params:
        plan.learners_code,
        dataset="{dataset}",
        methods=plan.final_methods,
    run:
        run_stage("refit", wildcards, input, output, params, log)


rule report:
    """Answer, on one page, which model to trust when values go missing."""
    input:
        rerun_if_changed("report"),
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
        run_stage("report", wildcards, input, output, params, log)
        study.after_report(output.page)
