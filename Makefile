PYTHON ?= python3
RUNS ?= 500
SEED ?= 1
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
SUITE := $(BIN)/python -m pytest --numprocesses 6 --dist loadgroup

# Without bytecode, every start of pytest compiles all the tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-fast coverage collect lint lowest bench soak mix docs

demo: .venv/.runtime
	$(BIN)/ralph demo

test: .venv/.dev
	$(SUITE) $(ARGS)

test-fast: .venv/.dev
	$(BIN)/python -m pytest --numprocesses 3 -m "not slow" $(ARGS)

# The same tests, and the share of Ralph's statements that they run. pyproject.toml has the least that passes.
coverage: .venv/.dev
	$(BIN)/python scripts/measuring.py src/ralph $(SUITE) $(ARGS)
	$(BIN)/coverage report

# Compile the tests once. In a new checkout, each process of the suite would do so for itself.
collect: .venv/.dev
	$(BIN)/python -m pytest --collect-only --quiet --quiet > /dev/null

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports

# The oldest versions that pyproject.toml allows must work too.
lowest: | $(BIN)/python
	$(INSTALL) --upgrade --target .venv/uv uv
	.venv/uv/bin/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	.venv/uv/bin/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable .
	.venv/lowest/bin/python -c 'import ralph.cli.main, ralph.views.dashboard.page, ralph.views.app.server, ralph.views.watch.screen'
	.venv/lowest/bin/ralph demo

bench: .venv/.dev
	$(BIN)/python -m bench $(ARGS)

soak: .venv/.dev
	PYTHONPATH=tests $(BIN)/python -m support.soak $(ARGS)

mix: .venv/.dev
	PYTHONPATH=tests $(BIN)/python -m support.mixing --runs $(RUNS) --seed $(SEED)

docs: .venv/.dev
	$(BIN)/python scripts/references.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.runtime
