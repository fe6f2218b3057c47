"""One module for each workflow rule. `run` takes the rule's files and its recipe's settings."""
