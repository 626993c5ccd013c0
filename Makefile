# Every target sets up .venv by itself. Only Python 3.11 or later is needed.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup chat test test-full lint pins

setup: $(READY)

# pip prefers a CPU-only PyTorch (2.x+cpu) wherever its indexes or find-links offer one.
$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Concord needs Python 3.11 or later: make PYTHON=python3.12")'
	@echo "Installing Concord in .venv. The first time takes a few minutes."
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@

# DOCS is one path, which may hold spaces. It reaches the shell as a variable, never as code.
chat: export CONCORD_DOCS = $(value DOCS)
chat: setup
	@$(BIN)/rag chat $(ARGS) $(if $(value DOCS),-- "$$CONCORD_DOCS",--manual)

test: setup
	$(BIN)/pytest -m "not full" $(ARGS)

test-full: setup
	$(BIN)/pytest -m full $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Records the versions in .venv as the tested ones.
pins:
	$(BIN)/pip list --format=freeze --exclude-editable --exclude pip | sed 's/+cpu$$//' > constraints.txt
