from sturdyrules.study.home import bundled_tables

PAPERS = f"{RESULTS}/papers"
PRODTU_TABLES = ["glass", "ionosphere", "iris", "wdbc", "vehicle"]


rule mcpar_paper:
    """Redo the M-CPAR paper's iris table, beside the published figures."""
    input:
        lambda w: study.rerun_if_changed("mcpar_paper", w),
        iris_csv=ancient(bundled_tables()["iris"]),
    output:
        out_csv=f"{PAPERS}/mcpar.csv",
    log:
        f"{LOGS}/mcpar_paper.log",
    run:
        study.run_stage("mcpar_paper", wildcards, log, **input, **output, **params)


rule prodtu_table:
    """Cross-validate ProDTU and its averaging baseline on one of the paper's tables."""
    input:
        lambda w: study.rerun_if_changed("prodtu_table", w),
        table_csv=lambda w: ancient(str(bundled_tables()[w.table])),
    output:
        out_csv=f"{PAPERS}/prodtu/{{table}}.csv",
    log:
        f"{LOGS}/prodtu_table-{{table}}.log",
    params:
        name="{table}",
    run:
        study.run_stage("prodtu_table", wildcards, log, **input, **output, **params)


rule prodtu_paper:
    """Redo the ProDTU paper's table, beside the published figures, and the sweep over w."""
    input:
        lambda w: study.rerun_if_changed("prodtu_paper", w),
        csvs=expand(rules.prodtu_table.output, table=PRODTU_TABLES),
    output:
        out_table_csv=f"{PAPERS}/prodtu.csv",
        out_sweep_csv=f"{PAPERS}/prodtu_sweep.csv",
    log:
        f"{LOGS}/prodtu_paper.log",
    run:
        study.run_stage("prodtu_paper", wildcards, log, **input, **output, **params)
