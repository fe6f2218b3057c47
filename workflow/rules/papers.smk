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
        study.run(
            wildcards, input.recipe, step="reproduce_mcpar.run", arguments=[input.table, *output]
        )
