PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# A sourced ROS brings its own rclpy, and the unofficial wheels must not go beside it.
ifdef ROS_DISTRO
VENV_FLAGS := --system-site-packages
else
ROS_EXTRA := ros,
endif

.PHONY: run test test-oldest lint bench

# For example: make run ARGS="--planner adaptive --watch"
run: $(VENV)/.run
	@$(BIN)/uav-search run $(ARGS)

test: $(VENV)/.dev
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup $(ARGS)

# Tests that between them use every library, on the oldest versions that setup.py allows.
OLDEST := $(VENV)/oldest
OLDEST_TESTS := test/test_imports.py test/preparation/test_tutorial.py test/console/test_server.py \
	test/formats/test_record.py test/nodes/test_exchange.py test/perception/test_detectors.py \
	-k "not (before_it_starts or really_fills or through_loss)"

test-oldest: $(OLDEST)/.installed
	$(OLDEST)/bin/python -m pytest $(OLDEST_TESTS) $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV_FLAGS) $(VENV)

$(VENV)/.run: setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$(ROS_EXTRA)console]"
	@touch $@

$(VENV)/.dev: setup.py | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$(ROS_EXTRA)all,test,dev]"
	@touch $@ $(VENV)/.run

$(OLDEST)/.installed: setup.py
	$(PYTHON) -m venv $(OLDEST)
	grep -oE '"[[:alnum:]-]+>=[0-9.]+"' setup.py | sed 's/"//g; s/>=/==/' > $(OLDEST)/versions.txt
	$(OLDEST)/bin/python -m pip install --quiet --no-compile --constraint $(OLDEST)/versions.txt \
		--editable ".[studies,maps,camera,console,test]"
	@touch $@
