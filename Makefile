PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test test-slow notebooks bench conformance lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/dl4jax train examples/DigitsCnn.java --data digits --epochs 20

test: install
	$(BIN)/pytest --numprocesses 2 -m "not slow"

# Also the tests that `make test` skips for want of ONNX and TensorBoard.
test-slow: install
	$(BIN)/pip install --quiet --constraint requirements.txt --editable ".[onnx]" tensorboard
	$(BIN)/pytest --numprocesses 2 -m "not slow" tests/functional/export tests/functional/tensorboard
	$(BIN)/pytest -m slow

notebooks: install
	$(BIN)/pytest --numprocesses 2 --nbmake notebooks

bench: install
	$(BIN)/python -m benchmarks.speed

# Needs a JDK and Maven.
conformance: install
	$(BIN)/python -m tests.oracle.driver --release all record
	$(BIN)/pytest --numprocesses 2 tests/oracle --live-dl4j

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
