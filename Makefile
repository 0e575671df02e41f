PYTHON ?= python3
BIN := .venv/bin

.PHONY: arm clients demo quick test lint reference tuning judge suggestions

demo: .venv/ready
	$(BIN)/python examples/two_agents.py

quick: .venv/ready
	$(BIN)/pytest tests/unit

# The tests start memd thousands of times, so it is compiled first. They also wait a lot, hence three on two cores.
test: .venv/ready
	$(BIN)/python -m compileall -q memd
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

# The real coding clients, for the tests in tests/editors. They take about 1.5 GB.
clients:
	npm install --ignore-scripts --no-audit --no-fund --no-package-lock --prefix .clients \
		@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5 \
		@github/copilot@1.0.102

# The Postgres that Arm Linux gets, under qemu.
arm: .venv/ready
	tools/arm.sh

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/ready
	$(BIN)/python tools/reference.py

tuning: .venv/ready
	$(BIN)/pip install --quiet --editable '.[tuning]'
	$(BIN)/python -m tools.fit_tuning

judge: .venv/ready
	$(BIN)/python -m tools.fit_judge

suggestions: .venv/ready
	$(BIN)/python -m tools.fit_suggestions

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
