PYTHON ?= python3
CORES ?= 8
BIN := .venv/bin
READY := .venv/.ready
PEERS := .venv/.peers
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: study test lint benchmark speed lock schema

study: $(READY)
	$(BIN)/snakemake --cores $(CORES)

test: $(READY)
	$(BIN)/pytest --numprocesses 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules

benchmark: $(PEERS)
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

speed: $(PEERS)
	$(BIN)/python -m benchmarks.speed $(ARGS)

# FasterRisk pins libraries that are years old, but runs on ours. Its 0.1.10 does not: it calls
# ndarray.tostring, which NumPy has removed.
$(PEERS): $(READY)
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[benchmark]'
	$(BIN)/pip install --quiet --no-deps fasterrisk==0.1.7
	touch $@

$(READY): requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
		"Python 3.11 or later is needed; name one with: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --no-deps --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	touch $@

lock:  # needs uv
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

schema: $(READY)
	$(BIN)/python -m sturdyrules.study.config > workflow/schemas/config.json
