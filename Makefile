.DEFAULT_GOAL := help
.PHONY: help run release-check cron accept diff fixtures study test check bench pins

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
MATCHRUN := $(BIN)/matchrun
FIXTURE ?= fixtures/match-response.json

# These reach matchrun as variables, so a URL is neither echoed nor read by a shell.
SETTINGS := URL REPOSITORY_ID TARGET CASES BASELINE
unexport $(SETTINGS)
$(foreach name,$(SETTINGS),$(if $(value $(name)),$(eval export MATCHRUN_$(name) := $$(value $(name)))))

# Only `run` and `fixtures` use the sample, and only when nothing points elsewhere.
ELSEWHERE := $(foreach name,URL REPOSITORY_ID TARGET CASES,$(value MATCHRUN_$(name))) \
	$(filter --url% --target% --repo% --cases%,$(ARGS)) $(wildcard matchrun.toml)
OR_SAMPLE := $(if $(strip $(ELSEWHERE)),,--sample)

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile
	@echo 'Variables: URL= REPOSITORY_ID= TARGET= CASES= BASELINE=, and ARGS= for more flags.'

run: $(VENV)/.has-core ## Run the cases against URL= or TARGET=; with neither, the sample
	@$(MATCHRUN) run $(OR_SAMPLE) $(ARGS)

release-check: $(VENV)/.has-core ## Fail if a case that used to pass fails now
	@$(MATCHRUN) run --fail-on-regression $(ARGS)

cron: $(VENV)/.has-core ## The same gate, silent unless there is trouble
	@$(MATCHRUN) run --fail-on-regression --quiet $(ARGS)

accept: $(VENV)/.has-core ## Take the newest run into the baseline
	@$(MATCHRUN) accept $(ARGS)

diff: $(VENV)/.has-core ## Compare the last two complete runs
	@$(MATCHRUN) diff $(ARGS)

fixtures: $(VENV)/.has-core ## Run, and write the answers to FIXTURE= as one match response
	@$(MATCHRUN) run $(OR_SAMPLE) --fixture "$(FIXTURE)" $(ARGS)

study: $(VENV)/.has-core ## Run the cost study on three installed Python packages
	@set -e; out=results/study-$$(date -u +%Y%m%dT%H%M%SZ); \
	site=$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))'); \
	$(MATCHRUN) study observe --out $$out.csv \
		$(foreach name,aiohttp numpy pydantic,--source "$(name)=$$site/$(name)"); \
	$(MATCHRUN) study train --observations $$out.csv --out $$out $(ARGS); \
	$(MATCHRUN) study verify $$out >&2

test: $(VENV)/.has-dev ## Run the tests
	$(BIN)/pytest -n auto $(ARGS)

check: $(VENV)/.has-dev ## Run ruff, mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bench: $(VENV)/.has-bench ## Measure matchrun beside its peers
	$(BIN)/python -m tests.bench $(ARGS)

pins: $(VENV)/.has-core ## Rewrite constraints.txt with the newest versions
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --upgrade --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate pyproject.toml --output-file constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "matchrun needs Python 3.11 or newer: pass PYTHON=python3.11")'
	@$(PYTHON) -m venv $(VENV)

$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/python
	@echo 'Installing matchrun ($*) into $(VENV)' >&2
	@$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt \
		--editable '.$(if $(filter-out core,$*),[$*])' >&2
	@touch $@ $(VENV)/.has-core
