rule cluster:
    """Build one hierarchy of clusters for every k up to its depth."""
    input:
        recipe=study.recipe("cluster"),
        train=rules.split.output.train,
        bins=rules.discretize.output.bins,
    output:
        hierarchy=SPLIT + r"/clusters{depth,\d+}.npz",
    priority: 2
    run:
        study.run(wildcards, **input, **output, depth=int(wildcards.depth))


rule train:
    """Learn PRISM rules in each of k clusters. Each cluster's rules are one line."""
    input:
        recipe=study.recipe("train"),
        train=rules.split.output.train,
        bins=rules.discretize.output.bins,
        hierarchy=study.hierarchy,
    output:
        rule_sets=SPLIT + "/k{k}/clusters.jsonl",
    priority: 3
    run:
        study.run(wildcards, **input, **output, k=int(wildcards.k))


rule merge:
    """Pool the clusters' rules and score each one on the whole training set."""
    input:
        recipe=study.recipe("merge"),
        rule_sets=rules.train.output.rule_sets,
        train=rules.split.output.train,
    output:
        model=SPLIT + "/k{k}/model.json",
        text=SPLIT + "/k{k}/rules.txt",
    priority: 4
    run:
        study.run(wildcards, **input, **output)


rule fit:
    """Fit one of our learners in a single step."""
    input:
        recipe=study.recipe("fit/{learner}"),
        train=rules.split.output.train,
    output:
        model=SPLIT + "/{learner}/model.json",
        text=SPLIT + "/{learner}/rules.txt",
    priority: 2
    run:
        study.run(wildcards, **input, **output)


rule fit_baseline:
    """Fit a classifier that ours are compared with."""
    input:
        recipe=study.recipe("fit_baseline/{baseline}"),
        train=rules.split.output.train,
    output:
        model=SPLIT + "/{baseline}/baseline.pickle",
    priority: 2
    run:
        study.run(wildcards, **input, **output)
