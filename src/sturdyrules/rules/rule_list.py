"""The former place of `sturdyrules.models.rule_list.merge`, kept for programs that import it."""

from sturdyrules.models.rule_list import merge

__all__ = ["merge"]
