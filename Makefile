PYTHON ?= python3
UV_VERSION := 0.13.15
UV := .tools/bin/uv
BIN := .venv/bin
READY := .venv/.ready

.PHONY: run demo paper test test-slow test-long test-browser test-slurm lint benchmark benchmark-gpu setup setup-all

run: $(READY)  ## The paper's phantom. ARGS go to Snakemake.
	$(BIN)/snakemake --cores all $(ARGS)

demo: $(READY)  ## A small study that ends within a minute.
	$(BIN)/snakemake --cores all --configfile config/small.yaml $(ARGS)

paper: $(READY)  ## Every figure and table of the three papers.
	$(BIN)/snakemake paper --cores all $(ARGS)

test: $(READY)
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

test-slow: setup-all  ## The GPU's thread body with weight windows, and the longer tests.
	$(BIN)/pytest -n 2 --dist worksteal tests/physics -k "not plain" --device scalar $(ARGS)
	$(BIN)/pytest -n 2 --dist worksteal -m slow $(ARGS)

test-long: setup-all  ## Before a release: all of that body, calibrations, and a whole mouse.
	$(BIN)/pytest -n 2 --dist worksteal tests/physics -m "" --device scalar $(ARGS)
	$(BIN)/pytest -n 2 --dist worksteal -m long $(ARGS)

test-browser: $(READY)  ## Needs Firefox, and Chromium or Chrome, on the PATH.
	$(BIN)/pytest -m browser $(ARGS)

test-slurm: setup-all  ## Needs root, and Debian's slurm-wlm and munge.
	$(BIN)/pytest -n 2 --dist worksteal -m slurm $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

benchmark: $(READY)  ## The kernel beside an earlier release and its peers; whole studies. An hour or two.
	$(UV) sync --locked --inexact --group peers
	$(BIN)/python benchmarks/against_release.py $(ARGS)
	$(BIN)/python benchmarks/throughput.py $(ARGS)
	$(BIN)/python benchmarks/studies.py
	$(BIN)/python benchmarks/adaptive_photons.py

benchmark-gpu: setup-all  ## Physics, and speed beside pmcx, on an NVIDIA GPU.
	$(UV) sync --locked --inexact --group gpu-peers
	$(BIN)/python benchmarks/gpu.py $(ARGS)

setup: $(READY)

setup-all: $(READY)  ## Adds the cuda extra.
	$(UV) sync --locked --inexact --all-extras

$(READY): pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --inexact --python $(PYTHON)
	$(BIN)/python -m compileall -q src
	touch $@

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv==$(UV_VERSION)
