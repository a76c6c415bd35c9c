PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv/lowest
TESTS ?= -n 2 --dist loadfile
# Each process of the tests has a core to itself, and the commands that they start need not compile Toft again.
QUICK := OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 PYTHONDONTWRITEBYTECODE=

.PHONY: demo test lint lowest fixtures stubs months reference examples

demo: .venv/.toft
	$(BIN)/toft demo

test: .venv/.dev
	$(QUICK) $(BIN)/pytest $(TESTS)

lint: .venv/.dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/biome check --error-on-warnings
	node_modules/.bin/tsc

# The demo and the tests, with each dependency at the lower bound that pyproject.toml declares.
lowest: $(LOWEST)/.dev
	$(LOWEST)/bin/toft demo -o $(LOWEST)/demo
	$(QUICK) $(LOWEST)/bin/pytest $(TESTS)

fixtures: .venv/.dev
	$(BIN)/python tests/saved_models.py

stubs: .venv/.dev
	$(BIN)/python -c "from toft.options.keywords import stub; print(stub(), end='')" > src/toft/options/keywords.pyi

months: .venv/.dev
	$(BIN)/python scripts/month_names.py

reference: .venv/.dev
	$(BIN)/python scripts/reference.py

# Runs the manual's examples, and writes what they print into its pages.
examples: .venv/.dev
	OMP_NUM_THREADS=1 $(BIN)/python scripts/examples.py

# Only the checks on the scripts need Node.
node_modules/.installed: package.json
	npm install --no-audit --no-fund --loglevel=error
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.toft: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/.toft

# The bounds are pinned first, so that a package that needs a later version is an error, and cannot raise one unseen.
$(LOWEST)/.dev: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install --quiet uv
	$(LOWEST)/bin/uv pip compile pyproject.toml $(addprefix --extra ,serve nuts cluster gis sklearn) \
		--quiet --python $(LOWEST) --resolution lowest-direct --no-deps --output-file $(LOWEST)/bounds.txt
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --constraints $(LOWEST)/bounds.txt --editable '.[dev]'
	touch $@
