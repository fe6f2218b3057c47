#!/usr/bin/env bash
# Usage: scripts/install_lowest.sh FOLDER
# Make an environment with the lowest version that pyproject.toml allows of each dependency.
# `pytest -m install` runs the tests in one. Needs uv.
set -euo pipefail
project=$(dirname "$0")/..

uv venv --quiet --python 3.11 "$1"
uv pip install --quiet --python "$1" --resolution lowest-direct --requirement "$project/pyproject.toml"
uv pip install --quiet --python "$1" --no-deps --editable "$project"
uv pip install --quiet --python "$1" pytest duckdb openpyxl "psycopg[binary]" pymysql jpmml-evaluator pypmml \
    snakemake-executor-plugin-cluster-sync
