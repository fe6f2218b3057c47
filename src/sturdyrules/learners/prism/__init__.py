"""PRISM, and CRA, which learns PRISM rules in each cluster and merges them."""
