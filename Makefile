PYTHON ?= python3
SHARED ?= ../shared
LABELS := $(SHARED)/labels/model-labelled.jsonl.gz build/ratings.parquet
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

.PHONY: demo test lint bench soak gpu bundle

demo: .venv/.base
	$(BIN)/valuescope demo $(ARGS)

test: .venv/.test
	$(BIN)/pytest $(ARGS)

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.bench
	$(BIN)/python -m benchmarks.speed $(SHARED)/reddit/corpus/bitcoin_* $(ARGS)

soak: .venv/.test
	$(BIN)/python -m benchmarks.soak

# onnxruntime and onnxruntime-gpu write the same files, so the GPU build goes in last and alone.
gpu: .venv/.gpu
	$(BIN)/uv pip uninstall --quiet --python $(BIN)/python onnxruntime
	$(INSTALL) --reinstall-package onnxruntime-gpu onnxruntime-gpu

bundle: .venv/.train
	$(BIN)/valuescope export $(SHARED)/normness-student --out build/exported \
		--reference $(SHARED)/labels/teacher-scored.parquet --validation $(SHARED)/labels/model-labelled.jsonl.gz \
		--widths 1408 1536 1280 576 384 256 --credit valuescope/export_onnx/credit.md --per-community 15000 \
		--votes $(SHARED)/reddit/corpus/*.zst $(SHARED)/reddit/corpus/no_ids/*.zst
	$(BIN)/python training/join.py $(SHARED)/labels/teacher-scored.parquet build/ratings.parquet
	$(BIN)/valuescope train normness $(LABELS) --refine --bundle build/exported --out valuescope/models/default
	$(BIN)/valuescope evaluate $(SHARED)/labels/model-labelled.jsonl.gz $(SHARED)/labels/people/paper-pairs-gender.jsonl \
		$(SHARED)/labels/people/[fhp]*.test.* $(SHARED)/labels/people/*isarcasm*.test.* $(SHARED)/labels/people/*tendims.test.* \
		--most 1300 --bundle valuescope/models/default

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.base: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/.%: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable '.[$*]'
	touch $@
