.DEFAULT_GOAL := help
.PHONY: help run release-check cron corpus-add corpus-load record cassette-prune accept diff fixtures study test check floors mutants bench pins

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FIXTURE ?= fixtures/match-response.json

# These reach matchrun as variables, so a URL is neither echoed nor read by a shell.
SETTINGS := URL REPOSITORY_ID TARGET CASES BASELINE CORPUS REPO START CASSETTE
unexport $(SETTINGS)
$(foreach name,$(SETTINGS),$(if $(value $(name)),$(eval export MATCHRUN_$(name) := $$(value $(name)))))

# An unset CI variable arrives as `URL=`, which must not mean the sample or the default.
given = $(filter command environment,$(origin $1))
EMPTY := $(foreach name,$(SETTINGS) FIXTURE,$(if $(call given,$(name)),$(if $(strip $(value $(name))),,$(name))))
REFUSE_EMPTY = $(if $(strip $(EMPTY)),$(error $(firstword $(EMPTY)) is given but empty; set it or leave it out))

# ARGS is split into words as a shell would, but no shell runs it: an & in a URL would send the
# command to the background, and its exit code would be lost.
export ARGS
WITH_ARGS := $(BIN)/python -c 'import os, shlex, sys; sys.tracebacklimit = 0; \
	words = map(os.path.expandvars, shlex.split(os.environ["ARGS"])); \
	os.execv(sys.argv[1], [*sys.argv[1:], *map(os.path.expanduser, words)])'
MATCHRUN = $(REFUSE_EMPTY)$(WITH_ARGS) $(BIN)/matchrun

# Only `run` and `fixtures` use the sample, and only when nothing points elsewhere.
ELSEWHERE := $(foreach name,URL START MATCHER REPOSITORY_ID TARGET CASES CORPUS,$(filter-out undefined,$(origin MATCHRUN_$(name)))) \
	$(filter --url% --start% --target% --matcher% --repo% --cases% --corpus% --sample,$(ARGS)) $(wildcard matchrun.toml) \
	$(filter command,$(origin REPO))
OR_SAMPLE := $(if $(strip $(ELSEWHERE)),,--sample)

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile
	@echo 'Variables: URL= REPOSITORY_ID= TARGET= CASES= BASELINE= CORPUS= REPO= START= CASSETTE=, and ARGS= for more flags.'

run: $(VENV)/.has-core ## Run the cases against URL= or TARGET=; with neither, the sample
	@$(MATCHRUN) run $(OR_SAMPLE)

release-check: $(VENV)/.has-core ## Fail if the matcher is worse than the baseline
	@$(MATCHRUN) run --fail-on-regression

cron: $(VENV)/.has-core ## The same gate, silent unless there is trouble
	@$(MATCHRUN) run --fail-on-regression --quiet

corpus-add: $(VENV)/.has-core ## Write or extend CORPUS= with the commits of REPO=
	@$(MATCHRUN) corpus add

corpus-load: $(VENV)/.has-core ## Index CORPUS= at URL= or TARGET=; it is paid for
	@$(MATCHRUN) corpus load

record: $(VENV)/.has-core ## Run START= or TARGET=, and ask Gemini what CASSETTE= lacks; it is paid for
	@$(MATCHRUN) run --record

cassette-prune: $(VENV)/.has-core ## Remove from CASSETTE= what no case or commit uses
	@$(MATCHRUN) cassette prune

accept: $(VENV)/.has-core ## Take the newest run into the baseline
	@$(MATCHRUN) accept

diff: $(VENV)/.has-core ## Compare the newest run with the previous one
	@$(MATCHRUN) diff

fixtures: $(VENV)/.has-core ## Run, and write the answers to FIXTURE= as one match response
	@$(MATCHRUN) run $(OR_SAMPLE) --fixture "$(FIXTURE)"

study: $(VENV)/.has-core ## Run the cost study on three installed Python packages
	@set -e; out=results/study-$$(date -u +%Y%m%dT%H%M%SZ); \
	site=$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))'); \
	$(BIN)/matchrun study observe --out $$out.csv \
		$(foreach name,aiohttp numpy pydantic,--source "$(name)=$$site/$(name)"); \
	$(MATCHRUN) study train --observations $$out.csv --out $$out; \
	$(BIN)/matchrun study verify $$out >&2

# Without bytecode, every worker would rewrite the assertions of every test and plugin.
test: export PYTHONDONTWRITEBYTECODE :=
test: $(VENV)/.has-dev ## Run the tests
	@$(WITH_ARGS) $(BIN)/pytest -n auto --dist worksteal

check: $(VENV)/.has-dev ## Run ruff, mypy and the import rules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

floors: $(VENV)/.has-dev ## Run the sample on the oldest version of each dependency
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(VENV)/floors
	$(BIN)/uv pip install --quiet --python $(VENV)/floors --resolution lowest-direct --editable .
	$(BIN)/python -m tests.floors $(VENV)/floors/bin/matchrun

mutants: $(VENV)/.has-mutants ## Mutate scoring and the gate, and list what no test notices
	@$(WITH_ARGS) $(BIN)/python -m tests.mutants

bench: $(VENV)/.has-bench ## Measure matchrun beside its peers
	@$(WITH_ARGS) $(BIN)/python -m tests.bench

pins: $(VENV)/.has-dev ## Rewrite constraints.txt with the newest versions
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
