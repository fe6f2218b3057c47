# Found by Snakemake itself. A study is thousands of jobs of a few milliseconds each.
force-use-threads: true # run them in one process; starting Python for each takes an hour
scheduler: greedy
scheduler-subsample: 64
max-jobs-per-timespan: 100000/1s
quiet: [rules, host]

# Recipe files decide what is out of date (see docs/configuration.md), so metadata is not needed.
rerun-triggers: mtime
drop-metadata: true
rerun-incomplete: true
nolock: true # the study holds its own lock, which does not outlive a killed run
