"""The former name of `sturdyrules.models`, kept for programs that import `rules.rule_list`."""
