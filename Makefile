PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/fieldmark demo

# Idle threads sleep at once, so that they leave the cores to the other process.
test: .venv/installed
	OPENBLAS_THREAD_TIMEOUT=4 OMP_WAIT_POLICY=passive $(BIN)/pytest -q --numprocesses 2 --dist loadfile

lint: .venv/installed node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

node_modules: package.json
	npm install --silent --no-package-lock --no-audit --no-fund
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --prefer-binary --editable '.[dev]'
	touch $@
