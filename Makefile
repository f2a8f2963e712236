BIN := .venv/bin
VERSION := $(shell cat .python-version)
IS_RIGHT := -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(VERSION)")'

.PHONY: demo test test-long soak fleet timings systemd-check home-assistant gpu-check lint servers

demo: .venv/base
	$(BIN)/interceptor demo $(ARGS)

test: lint servers
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m "not long" $(ARGS)

test-long: .venv/test servers
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m long $(ARGS)

soak: .venv/test servers
	$(BIN)/python -m tests.soak $(ARGS)

fleet: .venv/test servers
	$(BIN)/python -m tests.fleet_load $(ARGS)

timings: .venv/test servers
	$(BIN)/python -m tests.timings $(ARGS)

systemd-check: .venv/test
	$(BIN)/python -m tests.systemd.virtual_machine $(ARGS)

# Home Assistant pins its own libraries, so it gets an environment of its own.
home-assistant: .venv/test servers
	test -x build/home-assistant/bin/pip || $(BIN)/python -m venv build/home-assistant
	build/home-assistant/bin/pip install --quiet --upgrade homeassistant
	$(BIN)/python -m tests.home_assistant.run build/home-assistant/bin/python

gpu-check: .venv/test
	$(BIN)/pip install --quiet -e ".[gpu]"
	$(BIN)/python -m tests.gpu_check $(ARGS)

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

servers:
	tests/install-servers.sh

# An environment that another Python made is made again.
ifeq ($(shell $(BIN)/python $(IS_RIGHT) 2>/dev/null && test -x $(BIN)/pip && echo usable),)
.PHONY: .venv/pyvenv.cfg
endif

# pyenv's shims fail for a version that it lacks, so every match on PATH is tried.
.venv/pyvenv.cfg: SHELL := bash
.venv/pyvenv.cfg:
	@while read -r python; do \
	    if "$$python" $(IS_RIGHT) 2>/dev/null; then exec "$$python" -m venv --clear .venv; fi; \
	done < <(type -aP $(PYTHON) python$(VERSION) python3; uv python find --system $(VERSION) 2>/dev/null); \
	echo "Python $(VERSION) is missing: get it with 'uv python install $(VERSION)' or 'pyenv install $(VERSION)', or name it with PYTHON=PATH." >&2; \
	exit 1

.venv/base: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/test: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet -e ".[test]"
	touch $@
