# The system's Python if it is new enough, or else the first on PATH that is. Choose another with `make PYTHON=...`.
PYTHON ?= $(shell scripts/require.sh python)
BIN := .venv/bin
PIP_INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --quiet --constraint constraints.txt
# What scripts/require.sh unpacks for a user who cannot install system packages.
TOOLS := $(CURDIR)/.venv/tools
WITH_TOOLS := PATH="$$PATH:$(TOOLS)/bin" LD_LIBRARY_PATH="$${LD_LIBRARY_PATH:+$$LD_LIBRARY_PATH:}$(TOOLS)/lib"

.PHONY: help install demo test lint smoke

help:
	@echo "make install   Install the scorer command at $(BIN)/scorer, and Postgres"
	@echo "make demo      Install, then run the whole job on a simulated college"
	@echo "make test      Install the test tools too, then run the tests (ARGS='-k worker' picks some)"
	@echo "make lint      Check style, types and the order of imports"
	@echo "make smoke     Run a short test on the lowest and the newest versions (needs micromamba)"

install: .venv/installed
	@[ -n "$$SCORER_DATABASE_URL" ] || scripts/require.sh postgres

demo: install
	$(BIN)/scorer demo

test: .venv/installed-dev
	@scripts/require.sh postgres
	@scripts/require.sh pgbouncer || echo "The tests that need PgBouncer will be skipped."
	@scripts/require.sh mariadb || echo "The tests that need MariaDB cannot run."
	@scripts/require.sh chromium || echo "The tests that need Chromium cannot run."
	@$(BIN)/python -m compileall -q scorer training
	$(WITH_TOOLS) $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

smoke:
	scripts/smoke.sh lowest
	scripts/smoke.sh newest

$(BIN)/pip:
	@python="$(PYTHON)" && [ -n "$$python" ] && "$$python" -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing the Python packages. The first time, this takes a few minutes."
	$(PIP_INSTALL) --editable .
	@scripts/require.sh openmp
	@touch $@

.venv/installed-dev: .venv/installed
	$(PIP_INSTALL) --editable '.[dev]'
	@touch $@
