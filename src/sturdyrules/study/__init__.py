"""The experiment behind the workflow: config, stages, statistics and report."""
