CORES ?= all
MIRROR ?= $(or $(HELDOUT_MIRROR),data/raw)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: all test test-slow lint bench

all: .venv/installed
	@$(BIN)/snakemake --cores $(CORES)

test: .venv/installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/Snakefile workflow/rules
	$(BIN)/snakemake --lint

bench: .venv/installed-dev
	$(BIN)/python workflow/benchmarks/run.py "$(MIRROR)" $(BENCHMARKS)

.venv/installed: requirements.txt pyproject.toml
	@python=$$(sh workflow/scripts/find_python.sh $(PYTHON)) && "$$python" -m venv .venv
	$(INSTALL) -r requirements.txt
	$(INSTALL) --no-deps --editable .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(INSTALL) -r requirements-dev.txt
	touch $@
