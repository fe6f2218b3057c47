from sturdyrules.study.home import bundled_tables

PAPERS = RESULTS + "/papers"
PRODTU_TABLES = ["glass", "ionosphere", "iris", "wdbc", "vehicle"]


rule mcpar_paper:
    """Redo the M-CPAR paper's iris table, beside the published figures."""
    input:
        recipe=study.recipe("papers/mcpar"),
        table=bundled_tables()["iris"],
    output:
        PAPERS + "/mcpar.csv",
    run:
        study.run(wildcards, input.recipe, step="mcpar.run", arguments=[input.table, *output])


rule prodtu_table:
    """Cross-validate ProDTU and its averaging baseline on one of the paper's tables."""
    input:
        recipe=study.recipe("papers/prodtu"),
        table=lambda wildcards: bundled_tables()[wildcards.table],
    output:
        PAPERS + "/prodtu/{table}.csv",
    run:
        arguments = [input.table, wildcards.table, *output]
        study.run(wildcards, input.recipe, step="prodtu.run", arguments=arguments)


rule prodtu_paper:
    """Redo the ProDTU paper's table, beside the published figures, and the sweep over w."""
    input:
        recipe=study.recipe("papers/prodtu"),
        parts=expand(rules.prodtu_table.output, table=PRODTU_TABLES),
    output:
        PAPERS + "/prodtu.csv",
        PAPERS + "/prodtu_sweep.csv",
    run:
        study.run(wildcards, input.recipe, step="prodtu.collect", arguments=[input.parts, *output])
