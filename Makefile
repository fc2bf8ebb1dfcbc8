# Short ways to set up, build and test. CMake does the building, and by itself installs nothing.
BUILD ?= build
CMAKE_OPTIONS ?=
JOBS ?= $(shell nproc)

export CMAKE_GENERATOR ?= Ninja
# Where scripts/setup puts ptxas on a machine with no CUDA toolkit.
export PATH := $(CURDIR)/.deps/cuda/nvidia/cu13/bin:$(PATH)

configure = cmake -S . -B $(BUILD) --log-level=WARNING $(CMAKE_OPTIONS)

.PHONY: all demo test sanitize planted coverage wheel arm lint counts baseline clean
.NOTPARALLEL:

all:
	@scripts/setup build
	@$(configure)
	@cmake --build $(BUILD) -j $(JOBS) --target tilec_command tilec_shared tilec_static

demo: all
	$(BUILD)/tilec run examples/matmul.tile --check
	$(BUILD)/tilec bench examples/matmul.tile

test:
	@scripts/setup test
	@$(configure) -DTILEC_PYTHON=$(CURDIR)/.deps/python/bin/python3
	@cmake --build $(BUILD) -j $(JOBS)
	@ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error

# A share of the tests under AddressSanitizer and UBSan.
sanitize:
	@scripts/setup test
	@JOBS=$(JOBS) scripts/sanitize $(CMAKE_OPTIONS)

# Plants miscompiles in a copy of the tree, one at a time, to show that the tests catch them.
planted:
	@scripts/setup test
	@.deps/python/bin/python3 test/planted/run.py --jobs $(JOBS)

coverage:
	@scripts/setup test coverage
	@JOBS=$(JOBS) scripts/coverage -DTILEC_PYTHON=$(CURDIR)/.deps/python/bin/python3 $(CMAKE_OPTIONS)

# Builds the manylinux wheel into dist/, and tries it and an install from git, each in a new environment.
wheel:
	@scripts/setup build wheel
	@.deps/wheel/bin/python3 scripts/build_wheel.py
	@.deps/wheel/bin/python3 test/python/fresh_installs.py

# Builds for aarch64 on another machine, and tests that under qemu-user.
arm: all
	@scripts/setup test arm
	@JOBS=$(JOBS) test/arm/run $(BUILD)/tilec $(CMAKE_OPTIONS)

lint:
	@scripts/setup lint
	@$(configure)
	@scripts/lint $(BUILD)

# The gate on compile cost, and the way to accept a change in it.
counts baseline: all
	@scripts/setup counts
	@python3 bench/count_instructions.py --tilec $(BUILD)/tilec $(if $(filter baseline,$@),--refresh)

clean:
	rm -rf $(BUILD)
