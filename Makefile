PYTHON ?= python3
BIN := .venv/bin
MODELS ?= generated

.PHONY: demo test test-slow test-matrix test-ports bytecode lint shim generated example benchmark

demo: .venv/base
	$(BIN)/resolver-gen generated/example.tflite -o build/demo/resolver.py

test: bytecode
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow"

test-slow: bytecode
	$(BIN)/pytest -q -n auto --dist worksteal -m slow

test-matrix: bytecode
	$(BIN)/python tests/support/matrix.py

test-ports: WHOLE = REQUIRE_SET_UP=1 $(BIN)/pytest -q -n auto --dist worksteal --whole-matrix
test-ports: bytecode
	$(WHOLE) -m ports
	$(WHOLE) tests/integration/test_kernels.py --target-python build/mac/python

# The tests start the tool hundreds of times, and PYTHONDONTWRITEBYTECODE may be set.
bytecode: .venv/dev
	$(BIN)/python -m compileall -q resolver_gen

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	find resolver_gen templates examples tests benchmarks -name "*.[ch]" -o -name "*.cc" | grep -v ^tests/released/ \
	  | xargs $(BIN)/clang-format --dry-run --Werror

shim: .venv/dev
	$(BIN)/python scripts/build_shim.py

generated: .venv/base
	$(BIN)/python scripts/render_example.py

example: .venv/tensorflow
	$(BIN)/python scripts/make_example.py
	$(BIN)/python scripts/render_example.py

benchmark: .venv/benchmark build/tflite-2.14
	$(BIN)/python benchmarks/compare.py $(MODELS) --tflite-python build/tflite-2.14/bin/python --chart build/benchmark.svg

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/dev: EXTRAS = dev,micro
.venv/dev .venv/tensorflow .venv/benchmark: .venv/base
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$(or $(EXTRAS),$(@F))]"
	touch $@

# tflite-runtime has no wheel beyond Python 3.11, and does not work with numpy 2.
build/tflite-2.14:
	$(PYTHON) -m venv $@.partial
	$@.partial/bin/python -m pip install --quiet tflite-runtime==2.14.0 "numpy<2"
	mv $@.partial $@
