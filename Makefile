PYTHON ?= python3
BIN := .venv/bin
WORKERS ?= 3
PYTEST = $(BIN)/pytest -q -n $(WORKERS) --dist loadfile --no-loadscope-reorder

# Set-up compiles nothing, so with this set each of the many processes would compile moto anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: bench chains drill setup demo test test-fast test-long lint format

setup: .venv/.ready

define install
@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Groundplan needs Python 3.11 or newer: make PYTHON=python3.13")'
@echo "Installing Groundplan into .venv, once."
test -x $(BIN)/pip || $(PYTHON) -m venv .venv
$(BIN)/pip install --quiet --no-deps --no-compile --require-hashes -r $(1)
$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
endef

# dev.txt holds all of demo.txt.
.venv/.ready: pyproject.toml requirements/dev.txt
	$(call install,requirements/dev.txt)
	@touch $@ .venv/.demo-ready

.venv/.demo-ready: pyproject.toml requirements/demo.txt
	$(call install,requirements/demo.txt)
	@touch $@

demo: .venv/.demo-ready
	$(BIN)/groundplan demo

test-fast: setup
	$(BIN)/python tests/fetch_tools.py --fast
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder --fast $(ARGS)

test: setup
	$(BIN)/python tests/fetch_tools.py
	$(PYTEST) -m "not long" $(ARGS)
	@echo "The tests at full size, and most of those with the AWS provider, are in: make test-long"

test-long: setup
	$(BIN)/python tests/fetch_tools.py
	$(PYTEST) -m long $(ARGS)

bench: setup
	PYTHONPATH=tests:benchmarks $(BIN)/python -m bench $(ARGS)

chains: setup
	$(BIN)/python tests/fetch_tools.py
	PYTHONPATH=tests:benchmarks $(BIN)/python -m chains $(ARGS)

drill: setup
	$(BIN)/python tests/fetch_tools.py
	PYTHONPATH=tests:benchmarks $(BIN)/python -m drill $(ARGS)

# mypy takes minutes over aws-cdk-lib when its cache is cold, so infra is a step of its own.
lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy layers/core functions
	$(BIN)/mypy infra cli

format: setup
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
