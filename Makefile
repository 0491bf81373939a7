PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-postgres test-faults lint bench pins

demo: .venv/run
	$(BIN)/assistant demo

test: .venv/dev
	$(BIN)/pytest -n 4 --dist worksteal

test-postgres: .venv/dev
	$(BIN)/pytest -n 4 --dist worksteal --database postgres

test-faults: .venv/dev
	$(BIN)/pytest -n 4 --dist worksteal -m slow

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/python -m benchmarks

# Moves every pin to the newest version that pyproject.toml allows.
pins:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e '.[dev]'
	$(BIN)/pip freeze --exclude-editable > constraints.txt

.venv/run: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e .
	touch $@

.venv/dev: .venv/run
	$(BIN)/pip install -q --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@
