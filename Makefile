PYTHON ?= python3
# One more than two cores can run, as many tests wait for a browser or a disk.
WORKERS ?= 3
BIN := .venv/bin
SIDE_BY_SIDE := --jobs 2 --no-print-directory
# The tests start many processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint bench script-tests python-tests

demo: .venv/.app
	$(BIN)/lesionqc demo

test: .venv/.test .venv/.bench node_modules/.package-lock.json
	$(MAKE) $(SIDE_BY_SIDE) python-tests lint script-tests

quick: .venv/.test .venv/.bench node_modules/.package-lock.json
	$(MAKE) $(SIDE_BY_SIDE) python-tests lint script-tests WORKERS=2 SELECTION='-m "not slow"'

python-tests: .venv/.test .venv/.bench
	$(BIN)/pytest -n $(WORKERS) $(SELECTION)

script-tests: node_modules/.package-lock.json
	npm test --silent

lint: .venv/.test node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	npm run --silent lint

bench: .venv/.test .venv/.bench
	$(BIN)/python -m benchmarks peers

node_modules/.package-lock.json: package-lock.json
	npm ci --silent

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.app: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test .venv/.bench: .venv/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
