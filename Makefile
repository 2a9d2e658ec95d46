PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo quick test lint generate benchmark fuzz

# --unconfined takes effect only on a system without a sandbox, and the summary then says so.
demo: $(VENV)/.installed
	$(BIN)/pcalab grade solutions/samples --out demo --unconfined

quick: $(VENV)/.dev
	$(BIN)/pytest -n 2 -m "not slow"

test: $(VENV)/.dev
	$(BIN)/pytest -n 2

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

generate: $(VENV)/.installed
	$(BIN)/python -m pcalab.release.generate

benchmark: $(VENV)/.benchmark
	$(BIN)/python autograder/tools/benchmark.py

fuzz: $(VENV)/.installed
	$(BIN)/python autograder/tools/fuzz.py

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q uv==0.14.0

# uv installs several times faster than pip. It is told to trust the system's certificates.
$(VENV)/.installed: pyproject.toml | $(BIN)/uv
	UV_SYSTEM_CERTS=1 $(BIN)/uv pip install -q --python $(BIN)/python -e .
	touch $@

$(VENV)/.dev $(VENV)/.benchmark: $(VENV)/.%: pyproject.toml | $(BIN)/uv
	UV_SYSTEM_CERTS=1 $(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode -e ".[$*]"
	touch $@
