PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TEXT ?= The house is wonderful.
TO ?= de
export TEXT
export ORT_DISABLE_TELEMETRY := 1

.PHONY: translate serve test test-slow lint programs benchmark gpu

translate: $(VENV)/.export
	@$(BIN)/tolka translate --to $(TO) -- "$$TEXT"

serve: $(VENV)/.export
	$(BIN)/tolka serve

test:
	@$(MAKE) --no-print-directory --jobs 2 lint programs
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist loadfile

test-slow: $(VENV)/.dev programs
	$(BIN)/pytest -q -m 'slow and not gpu'

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p tolka
	$(BIN)/lint-imports

programs:
	@sh tests/install_programs.sh || echo "Some programs could not be installed; their tests will say which."

CORPUS = "$(or $(SOURCE),$(error Give SOURCE=english.txt))" "$(or $(REFERENCE),$(error Give REFERENCE=german.txt))"

benchmark: $(VENV)/.dev
	$(BIN)/python -m benchmarks.compare $(CORPUS) --to $(TO)

# With a corpus it also checks and times t5-small, which it downloads.
gpu: $(VENV)/.dev $(VENV)/.cuda
	$(BIN)/pytest -q -m 'gpu$(if $(SOURCE),, and not slow)'
	$(BIN)/python -m benchmarks.gpu
	$(if $(SOURCE),$(BIN)/python -m benchmarks.compare $(CORPUS) --to $(TO) --device cuda)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.export $(VENV)/.dev $(VENV)/.cuda: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[export,$*]'
	@touch $@
