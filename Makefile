PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
EXTRAS := .venv/extras

.PHONY: install demo test test-promises test-slow wheel docs notebooks bench bench-gpu conformance conformance-sample lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements.txt $(wildcard functional/kernels/cpu/native/source/*)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable ".[dev]"
	touch $@

$(EXTRAS): $(INSTALLED)
	$(BIN)/pip install --quiet --constraint requirements.txt --editable ".[docs,onnx]" tensorboard
	touch $@

demo: install
	$(BIN)/dl4jax train examples/DigitsCnn.java --data digits --epochs 20

test: install
	$(BIN)/pytest --numprocesses 2 -m "not slow"

# The slow tests that guard what users are promised, and those that `make test` skips for want of an extra.
test-promises: $(EXTRAS)
	$(BIN)/pytest --numprocesses 2 -m "promise and slow"
	$(BIN)/pytest --numprocesses 2 -m "not slow" tests/functional/export tests/functional/tensorboard

test-slow: test-promises
	$(BIN)/pytest -m "slow and not promise"

docs: $(EXTRAS)
	$(BIN)/mkdocs build

wheel:
	.ci/wheel

notebooks: install
	$(BIN)/pytest --numprocesses 2 --nbmake notebooks

# For example: make bench WORKLOADS="lstm resnet" PEERS="dl4jax PyTorch"
RACE = $(BIN)/python -m benchmarks.speed $(WORKLOADS) $(if $(PEERS),--peers $(PEERS))

bench: install
	$(RACE)

# Needs an NVIDIA GPU. PRECISION is float32, tensorfloat32 or bfloat16.
bench-gpu: install
	$(BIN)/pip install --quiet --constraint requirements.txt "jax[cuda12]"
	$(RACE) --device gpu --precision $(or $(PRECISION),float32)

# Needs a JDK and Maven.
conformance: install
	$(BIN)/python -m tests.oracle.driver --release all record
	$(BIN)/pytest --numprocesses 2 tests/oracle tests/compat/verification --live-dl4j
	$(BIN)/pytest --live-dl4j tests/test_docs.py -k need_java

# A few random networks and the manual's commands against M2.1 itself, with the same needs.
conformance-sample: install
	$(BIN)/pytest --live-dl4j tests/oracle/test_live.py tests/compat/verification/test_live.py tests/test_docs.py \
		-k "a_few_random or recorded_reply or need_java"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
