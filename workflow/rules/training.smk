rule cluster:
    """Build one hierarchy of clusters for every k up to its depth."""
    input:
        rerun_if_changed("cluster"),
        train=rules.split.output.train,
        bins=rules.discretize.output.bins,
    output:
        hierarchy=f"{SPLIT}/clusters{{depth}}.npz",
    log:
        f"{LOGS}/cluster-{{dataset}}-{{seed}}-{{depth}}.log",
    priority: 2
    params:
        depth=lambda wildcards: int(wildcards.depth),
        metric=settings.cra.metric,
    run:
        run_stage("cluster", wildcards, input, output, params, log)


rule train:
    """Learn PRISM rules in each of k clusters. Each cluster's rules are one line."""
    input:
        rerun_if_changed("train"),
        train=rules.split.output.train,
        bins=rules.discretize.output.bins,
        hierarchy=plan.hierarchy,
    output:
        rule_sets=f"{SPLIT}/k{{k}}/clusters.jsonl",
    log:
        f"{LOGS}/train-{{dataset}}-{{seed}}-{{k}}.log",
    priority: 3
    params:
        k=lambda wildcards: int(wildcards.k),
    run:
        run_stage("train", wildcards, input, output, params, log)


rule merge:
    """Pool the clusters' rules and score each one on the whole training set."""
    input:
        rerun_if_changed("merge"),
        rule_sets=rules.train.output.rule_sets,
        train=rules.split.output.train,
    output:
        model=f"{SPLIT}/k{{k}}/model.json",
        text=f"{SPLIT}/k{{k}}/rules.txt",
    log:
        f"{LOGS}/merge-{{dataset}}-{{seed}}-{{k}}.log",
    priority: 4
    run:
        run_stage("merge", wildcards, input, output, params, log)


rule fit:
    """Fit one of our learners in a single step."""
    input:
        rerun_if_changed("fit"),
        train=rules.split.output.train,
    output:
        model=f"{SPLIT}/{{learner}}/model.json",
        text=f"{SPLIT}/{{learner}}/rules.txt",
        timing=f"{SPLIT}/{{learner}}/timing.json",
    log:
        f"{LOGS}/fit-{{dataset}}-{{seed}}-{{learner}}.log",
    priority: 2
    params:
        plan.method_code,
        options=lambda wildcards: plan.learner(wildcards.learner),
    run:
        run_stage("fit", wildcards, input, output, params, log)


rule fit_baseline:
    """Fit a classifier that ours are compared with."""
    input:
        rerun_if_changed("fit_baseline"),
        train=rules.split.output.train,
    output:
        model=f"{SPLIT}/{{baseline}}/baseline.pickle",
        timing=f"{SPLIT}/{{baseline}}/timing.json",
    log:
        f"{LOGS}/fit_baseline-{{dataset}}-{{seed}}-{{baseline}}.log",
    priority: 2
    params:
        plan.method_code,
        options=lambda wildcards: plan.methods[wildcards.baseline].baseline,
    run:
        run_stage("fit_baseline", wildcards, input, output, params, log)
