# Found by Snakemake itself. A study is thousands of jobs, most of a few milliseconds.
force-use-threads: true # hand them to the study's workers; starting Python for each takes an hour
scheduler: greedy
scheduler-subsample: 64
max-jobs-per-timespan: 100000/1s # no limit
logger: sturdyrules # a progress bar
quiet: [rules, host]
rerun-incomplete: true
nolock: true # the study holds its own lock, which does not outlive a killed run
