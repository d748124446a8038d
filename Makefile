PYTHON ?= python3
SHARED ?= ../shared
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
CORPUS := $(SHARED)/reddit/corpus
PEOPLE := $(SHARED)/labels/people
RATED := $(SHARED)/labels/model-labelled.jsonl.gz
TEXTS := $(SHARED)/labels/teacher-scored.parquet
TRAIN := $(BIN)/valuescope train normness $(RATED) build/ratings.parquet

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
	$(BIN)/python -m benchmarks.speed $(CORPUS)/bitcoin_* $(ARGS)

soak: .venv/.test
	$(BIN)/python -m benchmarks.soak

# onnxruntime and onnxruntime-gpu write the same files, so the GPU build goes in last and alone.
gpu: .venv/.gpu
	$(BIN)/uv pip uninstall --quiet --python $(BIN)/python onnxruntime
	$(INSTALL) --reinstall-package onnxruntime-gpu onnxruntime-gpu

# The training takes minutes on a GPU, and days without one.
bundle: .venv/.train
	mkdir -p build
	$(BIN)/python training/join.py $(TEXTS) build/ratings.parquet
	$(TRAIN) --encoder FacebookAI/roberta-large --epochs 3 --batch 64 --rate 2.5e-5 --out build/teacher
	$(TRAIN) --encoder $(SHARED)/normness-student --width 896 --epochs 4 --batch 1024 --rate 3e-4 \
		--teacher build/teacher --distil $(TEXTS) --comments $(CORPUS) --per-community 100000 --out build/student
	$(BIN)/valuescope export build/student --out valuescope/models/default --credit training/credit.md \
		--reference $(TEXTS) --validation $(RATED) --votes $(CORPUS) --per-community 10000
	$(BIN)/valuescope evaluate --bundle valuescope/models/default --most 1300 $(RATED) $(PEOPLE)/paper-pairs-gender.jsonl \
		$(PEOPLE)/[fhp]*.test.* $(PEOPLE)/*isarcasm*.test.* $(PEOPLE)/*tendims.test.*

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.base: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/.%: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable '.[$*]'
	touch $@
