rule cluster:
    """Build one hierarchy of clusters for every k up to its depth."""
    input:
        lambda w: study.rerun_if_changed("cluster", w),
        train=rules.split.output.train,
        bins=rules.discretize.output.bins,
    output:
        hierarchy=f"{SPLIT}/clusters{{depth}}.npz",
    log:
        f"{LOGS}/cluster-{{dataset}}-{{seed}}-{{depth}}.log",
    priority: 2
    params:
        depth=lambda w: int(w.depth),
        metric=settings.cra.metric,
    run:
        study.run_stage("cluster", wildcards, log, **input, **output, **params)


rule train:
    """Learn PRISM rules in each of k clusters. Each cluster's rules are one line."""
    input:
        lambda w: study.rerun_if_changed("train", w),
        train=rules.split.output.train,
        bins=rules.discretize.output.bins,
        # Depths are powers of two from 16, so that most k share one hierarchy.
        hierarchy=lambda w: f"{SPLIT}/clusters{max(16, 1 << (int(w.k) - 1).bit_length())}.npz",
    output:
        rule_sets=f"{SPLIT}/k{{k}}/clusters.jsonl",
    log:
        f"{LOGS}/train-{{dataset}}-{{seed}}-{{k}}.log",
    priority: 3
    params:
        k=lambda w: int(w.k),
    run:
        study.run_stage("train", wildcards, log, **input, **output, **params)


rule merge:
    """Pool the clusters' rules and score each one on the whole training set."""
    input:
        lambda w: study.rerun_if_changed("merge", w),
        rule_sets=rules.train.output.rule_sets,
        train=rules.split.output.train,
    output:
        model=f"{SPLIT}/k{{k}}/model.json",
        text=f"{SPLIT}/k{{k}}/rules.txt",
    log:
        f"{LOGS}/merge-{{dataset}}-{{seed}}-{{k}}.log",
    priority: 4
    run:
        study.run_stage("merge", wildcards, log, **input, **output, **params)


rule fit:
    """Fit one of our learners in a single step."""
    input:
        lambda w: study.rerun_if_changed("fit", w),
        train=rules.split.output.train,
    output:
        model=f"{SPLIT}/{{learner}}/model.json",
        text=f"{SPLIT}/{{learner}}/rules.txt",
        timing=f"{SPLIT}/{{learner}}/timing.json",
    log:
        f"{LOGS}/fit-{{dataset}}-{{seed}}-{{learner}}.log",
    priority: 2
    params:
        lambda w: plan.code(w.learner),
        options=lambda w: plan.learners[w.learner],
    run:
        study.run_stage("fit", wildcards, log, **input, **output, **params)


rule fit_baseline:
    """Fit a classifier that ours are compared with."""
    input:
        lambda w: study.rerun_if_changed("fit_baseline", w),
        train=rules.split.output.train,
    output:
        model=f"{SPLIT}/{{baseline}}/baseline.pickle",
        timing=f"{SPLIT}/{{baseline}}/timing.json",
    log:
        f"{LOGS}/fit_baseline-{{dataset}}-{{seed}}-{{baseline}}.log",
    priority: 2
    params:
        lambda w: plan.code(w.baseline),
        options=lambda w: plan.baselines[w.baseline],
    run:
        study.run_stage("fit_baseline", wildcards, log, **input, **output, **params)
