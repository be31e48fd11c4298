PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt
# The folder that holds the benchmark graphs, each as a folder of splits: see docs/benchmarks.md.
DATA ?= ../shared/data

# Nothing is compiled at install. With this set, every process would compile PyTorch anew.
unexport PYTHONDONTWRITEBYTECODE

.NOTPARALLEL:
.PHONY: demo test lint bench bench-links bench-networks networks accuracy default-model real-graphs text
.PHONY: questions choices dialog language serving scale sharding gpu

demo: .venv/.installed
	$(BIN)/tercet demo

# Two workers share the cores, with a thread each but in the kernels' tests. Lint runs beside them.
test: .venv/.installed
	$(MAKE) lint & lint=$$!; \
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive $(BIN)/pytest -q -n 2 --dist loadfile $(ARGS); \
	tests=$$?; wait $$lint && exit $$tests

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: bench-links bench-networks

bench-links: .venv/.peers
	$(BIN)/python -m benchmarks.speed $(DATA)/fb15k-237 $(ARGS)

bench-networks: .venv/.peers
	$(BIN)/python -m benchmarks.network_speed $(DATA) $(ARGS)

networks: .venv/.peers
	$(BIN)/python -m benchmarks.networks $(DATA) $(ARGS)

accuracy: .venv/.peers
	$(BIN)/python -m benchmarks.accuracy $(DATA) $(ARGS)

default-model: .venv/.peers
	$(BIN)/python -m benchmarks.default_model $(DATA) $(ARGS)

text: .venv/.peers
	$(BIN)/python -m benchmarks.text $(DATA) $(ARGS)

questions choices dialog language serving scale sharding: .venv/.peers
	$(BIN)/python -m benchmarks.$@ $(DATA) $(ARGS)

# This needs a CUDA card, and a build of PyTorch for it.
gpu: .venv/.peers
	$(BIN)/pytest -q --cuda tests/gpu tests/links/test_model_contract.py
	$(BIN)/pytest -q tests/distributed -k card
	$(BIN)/python -m benchmarks.gpu $(DATA)/fb15k-237 $(ARGS)

real-graphs: .venv/.peers
	$(BIN)/python -m benchmarks.real_graphs $(DATA) $(ARGS)

.venv/.peers: .venv/.installed
	$(INSTALL) --editable '.[bench]'
	touch $@

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable '.[dev]'
	touch $@
