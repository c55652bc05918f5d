BIN := .venv/bin
# Forks tipstaff for each call of the tests. `make test WARM=` starts it afresh each time, as a user does.
WARM := $(BIN)/python test/support/warm_server.py

.PHONY: test test-unit test-cases test-walk test-services lint bench picture setup

test: test-unit test-cases

test-unit: setup
	$(WARM) $(BIN)/pytest -q -n auto test/unit

test-cases: setup
	$(WARM) scripts/cases test/cases/*.bats

# Every command, started afresh: on .venv, on the lowest versions allowed, and on the newest Python.
test-walk: setup
	$(BIN)/pytest -q -n auto test/walk

# Against real programs: Gitea, PostgreSQL, backlog, codex, gemini, Chromium and linters.
test-services: setup
	$(BIN)/pytest -q test/services

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: setup
	PYTHONPATH=test $(BIN)/python -m bench $(ROWS)

picture: setup
	$(BIN)/python scripts/picture.py docs/screen.svg

setup:
	@scripts/setup dev
