PYTHON ?= python3
VENV ?= .venv
OLDEST_VENV ?= .venv-oldest
SLIM_VENV ?= .venv-slim
BIN := $(VENV)/bin
PYTEST_FLAGS ?= --numprocesses auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-oldest test-slim test-ray test-gpu lint-page

demo: $(VENV)/installed
	$(BIN)/hf-cat demo

test: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest $(PYTEST_FLAGS)

# This needs Node.js.
lint-page:
	npx --yes @biomejs/biome@2.6.12 ci --error-on-warnings

# PYTHONPATH lets several checkouts share the environment.
test-oldest: $(OLDEST_VENV)/installed
	PYTHONPATH="$(CURDIR)" $(OLDEST_VENV)/bin/pytest $(PYTEST_FLAGS)

# The Dockerfile's install, in a fresh environment.
test-slim: $(VENV)/installed-dev
	$(PYTHON) -m venv --clear $(SLIM_VENV)
	$(SLIM_VENV)/bin/pip install --quiet --constraint constraints.txt ./slim
	HF_CAT_SLIM="$(abspath $(SLIM_VENV))" $(BIN)/pytest tests/test_slim.py

test-ray: $(VENV)/installed-dev
	$(BIN)/pip install --quiet --constraint constraints.txt "ray[data]"
	$(BIN)/pytest tests/test_ray.py

# The tests would skip without a GPU, so that is checked first.
test-gpu: $(VENV)/installed-dev
	$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('torch sees no GPU.')"
	$(BIN)/pytest tests/test_gpu.py
	$(BIN)/python -m recipes.run recipes/growth/device.yaml --results "$$(mktemp -d)"

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing torch and the rest takes a few minutes."
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

$(OLDEST_VENV)/bin/pip:
	$(PYTHON) -m venv $(OLDEST_VENV)

$(OLDEST_VENV)/installed: pyproject.toml constraints-oldest.txt | $(OLDEST_VENV)/bin/pip
	$(OLDEST_VENV)/bin/pip install --quiet --constraint constraints-oldest.txt --editable ".[dev]"
	touch $@
