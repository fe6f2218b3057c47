# snakemake --workflow-profile slurm        (see docs/clusters.md)
executor: slurm
jobs: 100
latency-wait: 60
retries: 1 # the second attempt asks for twice the memory and time

# These suit a cluster without accounting, and most with it.
slurm-status-command: squeue
slurm-no-account: true # remove this line if you set slurm_account below
# Polls can be 180 s apart, and squeue forgets a finished job after MinJobAge. The plugin turns to
# sacct if MinJobAge is under three times this setting, so do not set it lower.
slurm-init-seconds-before-status-checks: 65
# default-resources:
#   slurm_partition: short
#   slurm_account: my-project

# As in the default profile, which this one replaces.
force-use-threads: true
scheduler: greedy
rerun-incomplete: true
nolock: true
