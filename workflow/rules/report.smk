rule refit:
    """Fit the best readable method on all rows, ready for `sturdyrules predict`."""
    input:
        recipe=study.recipe("refit"),
        table=rules.download.output.table,
        record=rules.summarize.output.record,
    output:
        model=DATASET + "/model.json",
        text=DATASET + "/rules.txt",
    resources:
        mem_mb=lambda _, input, attempt: study.memory_mb(input.size_mb, attempt),
        runtime=lambda _, input, attempt: study.minutes(input.size_mb, attempt),
    run:
        study.run(wildcards, **input, **output, dataset=wildcards.dataset)


rule report:
    """Answer, on one page, which model to trust when values go missing."""
    input:
        **rules.summarize.output,
        recipe=study.recipe("report"),
        models=expand(rules.refit.output.text, dataset=study.refitted),
    output:
        page=RESULTS + "/report.html",
        figures=directory(RESULTS + "/figures"),
        tables=directory(RESULTS + "/tables"),
    localrule: True
    script:
        "../../scripts/report.py"
