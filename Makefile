PYTHON ?= python3
VENV ?= .venv
# With EXTRAS="rtl judges" the tests also get the Python packages of the open tools, and those that judge the Verilog.
# `frameworks` adds Keras, PyTorch and their libraries for quantized models.
EXTRAS ?=
BIN := $(VENV)/bin

.PHONY: demo test test-quick lint bench docs

# Converts a transpose, checks it against numpy, and shows its cycles and buffers.
demo: $(VENV)/.installed
	$(BIN)/hlsgen csim examples/transpose.yaml
	$(BIN)/hlsgen report examples/transpose.yaml

test: $(VENV)/.installed-test $(EXTRAS:%=$(VENV)/.installed-%)
	$(BIN)/python -m pytest -n auto

# Some tests of every stage, and the one that breaks each kernel.
QUICK := test_types.py design/test_planner.py design/kernels/test_one_text.py design/kernels/test_products.py files/test_snapshots.py \
	frontends/test_builder.py frontends/test_files.py frontends/test_option_effects.py frontends/onnx/test_onnx_edges.py \
	frontends/onnx/test_further_nodes.py lowering/test_precision_tools.py lowering/test_quantized_functions.py \
	interfaces/test_video.py rtl/test_optimizer.py samples/test_array_layouts.py sim/test_clocked.py store/test_store.py

test-quick: $(VENV)/.installed-test
	$(BIN)/python -m pytest -n auto $(QUICK:%=tests/%) -m "not tools"

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# MODELS is a folder of the public models in docs/reference/performance.md. Without it those rows are left out.
# The last two tables need scripts/install-open-tools.
bench: export HLSGEN_WRITE_DOCS = 1
bench: $(VENV)/.installed-test $(VENV)/.installed-rtl $(VENV)/.installed-dram
	$(BIN)/python benchmarks/transpose_cycles.py
	$(BIN)/python benchmarks/check_loop.py $(if $(MODELS),"$(MODELS)")
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/large_network.py
	$(BIN)/python benchmarks/random_graphs.py
	$(BIN)/python benchmarks/accuracy.py $(if $(MODELS),"$(MODELS)")
	$(BIN)/python benchmarks/hardware.py
	$(BIN)/python benchmarks/external_memory.py
	$(BIN)/python benchmarks/products.py
	$(BIN)/python benchmarks/estimates.py

docs: $(VENV)/.installed
	$(BIN)/python scripts/write_operator_docs.py

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# PyTorch comes first, so that nothing asks for its newest release. HGQ2 has a package named qkeras too, so QKeras gets a folder.
$(VENV)/.installed-frameworks: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet torch==2.13.0
	$(BIN)/python -m pip install --quiet --editable ".[keras,torch,test-frameworks]"
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target $(VENV)/qkeras qkeras-v3==1.3.0 pyparsing six
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
