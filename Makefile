VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(VERSION) || uv python find --system $(VERSION) 2>/dev/null)
BIN = .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/fieldmark demo

# Idle threads sleep at once, so that they leave the cores to the other process. Files keep their order, or those with
# a few long tests would come last and run alone.
test: .venv/installed
	OPENBLAS_THREAD_TIMEOUT=4 OMP_WAIT_POLICY=passive $(BIN)/pytest -q --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: .venv/installed node_modules
	$(BIN)/ruff check --target-version py$(subst .,,$(VERSION)) .
	$(BIN)/ruff format --check --target-version py$(subst .,,$(VERSION)) .
	$(BIN)/mypy --python-version $(VERSION)
	$(BIN)/lint-imports
	npm run --silent lint

node_modules: package.json
	npm install --silent --engine-strict --no-package-lock --no-audit --no-fund
	touch $@

.venv/installed: pyproject.toml .python-version
	@"$(PYTHON)" -c "" 2>/dev/null || { \
		echo "Fieldmark needs Python $(VERSION), the newest that ONNX Runtime has a build for."; \
		echo "Get it with 'uv python install $(VERSION)' or from python.org, or name it: make PYTHON=/path/to/python."; \
		exit 1; } >&2
	"$(PYTHON)" -m venv --clear .venv
	$(BIN)/pip install --quiet --prefer-binary --editable '.[dev]'
	touch $@
