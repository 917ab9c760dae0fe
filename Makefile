PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin

export MLFLOW_DISABLE_TELEMETRY ?= true

# MLflow would prefer an old mlruns folder to the database that it was migrated to.
STORE = $(if $(MLFLOW_TRACKING_URI),,$(if $(wildcard mlflow.db),MLFLOW_TRACKING_URI="sqlite:///$(CURDIR)/mlflow.db"))

.PHONY: install train test test-cluster lint ui lock

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "thenwhat needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

# For example: make train ARGS='-P preset=cloze/lstm -P data=stories.csv'
train: install
	PATH="$(BIN):$$PATH" $(STORE) "$(BIN)/mlflow" run . -e train --env-manager=local $(ARGS)

# With ARGS, only the tests that start no Ray.
test: install
	"$(BIN)/pytest" --ignore tests/cluster $(ARGS)
	$(if $(ARGS),,$(MAKE) test-cluster)

test-cluster: install
	tests/cluster/sealed "$(BIN)/pytest" tests/cluster $(ARGS)

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

ui: install
	@"$(BIN)/python" -m thenwhat.ui $(ARGS)

# Pins what .venv holds now. A test then says which versions in conda.yaml must follow.
lock:
	"$(BIN)/python" -m pip freeze --exclude-editable | sed 's/+.*//' > constraints.txt
