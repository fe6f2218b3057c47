"""The former place of `learners.prism.covering.prism_rules`, kept for programs that import it."""

from sturdyrules.learners.prism.covering import prism_rules

__all__ = ["prism_rules"]
