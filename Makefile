PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PYTEST := $(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder

# Python compiles a module when it is first imported, which spares pip minutes of compiling those that never are.
# The result must be kept, since the tests start hundreds of processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-slow test-all lint resources

install: $(INSTALLED)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile torch==2.13.0
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/fairsearch tune quick.yaml

test: install
	$(PYTEST)

test-slow: install
	$(PYTEST) -m slow

test-all: resources
	$(PYTEST) -m 'slow or not slow' --durations=20

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

resources: install
	scripts/resources.sh $(BIN)/python
