PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo quick test lint reference judge

demo: .venv/ready
	$(BIN)/python examples/two_agents.py

quick: .venv/ready
	$(BIN)/pytest tests/unit

test: .venv/ready
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/ready
	$(BIN)/python tools/reference.py

judge: .venv/ready
	$(BIN)/python -m tools.fit_judge

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
