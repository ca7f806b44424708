PYTHON ?= python3
GPU_PYTHON ?= 3.12
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test lint test-slow test-download test-slurm test-wheel compile-gpu gpu-wheels figures

run: .venv/installed ## Train gdn_neg on general, evaluate to 64,000, print the table.
	$(BIN)/python train.py model=gdn_neg level=general

test: lint ## Lint, types and tests.
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

test-slow: .venv/installed-extras ## Tests that start whole processes, compile, or train for long.
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m slow

test-download: .venv/installed-extras ## Language models, on two small ones from the Hub (0.6 GB).
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m download

test-slurm: .venv/installed-extras ## Sweeps on a real, throw-away Slurm. Needs root.
	slurm/sandbox $(BIN)/python -m pytest -m slurm tests/sweeps/test_slurm.py

test-wheel: .venv/installed-extras ## Build through the sdist, and use the wheel from elsewhere.
	tests/wheel.sh $(BIN)/python

compile-gpu: .venv/installed ## Compile the Triton kernels for an H100, without one. ARGS=--quick
	$(BIN)/python benchmarks/compile_gpu.py $(ARGS)

gpu-wheels: .venv/installed-extras ## What an offline machine with PyTorch, Triton and Numba lacks.
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir build/gpu-wheels $$($(BIN)/python -m pip \
	  freeze | grep -E '^(hydra-core|omegaconf|joblib|cloudpickle|antlr4-python3-runtime|fla-core|flash-linear-attention)==')
	$(BIN)/python -m pip download --quiet --dest build/gpu-wheels --only-binary :all: \
	  --python-version $(GPU_PYTHON) $$($(BIN)/python -m pip freeze | grep '^pydantic==')

figures: .venv/installed ## Redraw the committed figures of results/ from their tables.
	results/redraw $(BIN)/statebench

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-extras: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[parquet,hf,openai,capacity,benchmarks,dev]'
	touch .venv/installed $@
