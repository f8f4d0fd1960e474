# `make demo` and `make test` set up everything they need in .venv.
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 12))
PYTHON ?= $(shell for python in python3 python3.12 python3.11 python; do \
	if $$python -c '$(SUPPORTED)' 2>/dev/null; then echo $$python; exit; fi; done; echo python3)
BIN := .venv/bin

.PHONY: demo test test-all lint benchmarks

demo: .venv/installed
	$(BIN)/qkhw run

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal --quick

test-all: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# DATA is the folder of public tables that docs/benchmarks.md lists.
benchmarks: .venv/installed-peers
	$(BIN)/python -m benchmarks $(DATA) $(ONLY)

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@ .venv/installed

$(BIN)/pip:
	@$(PYTHON) -c '$(SUPPORTED)' 2>/dev/null || { \
		echo "qkhw needs Python 3.11 or 3.12, as mitiq does, but found: $$($(PYTHON) --version 2>&1)." >&2; \
		echo "Install one, or name it: make $(MAKECMDGOALS) PYTHON=/path/to/python3.12" >&2; exit 2; }
	$(PYTHON) -m venv .venv
