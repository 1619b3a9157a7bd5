# The front door. Everything it installs or builds goes under $(BUILD).
BUILD ?= build
PYTHON ?= python3
CMAKE_FLAGS ?=

build := $(abspath $(BUILD))
toolchain := $(build)/toolchain
export PATH := $(toolchain)/bin:$(PATH)

configure = cmake -S . -B "$(build)" -G Ninja --log-level=WARNING \
  -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_INSTALL_PREFIX="$(build)/install" \
  -DPython3_EXECUTABLE="$(toolchain)/bin/python" \
  $(if $(SLUICE_TARGETS),-DSLUICE_TARGETS="$(SLUICE_TARGETS)") $(CMAKE_FLAGS)
compile = cmake --build "$(build)" --target

.PHONY: all library test exhaustive bench lint clean
.NOTPARALLEL:

all: library
	$(compile) quickstart
	"$(build)/examples/quickstart"

library: $(toolchain)/installed
	$(configure)
	$(compile) sluice
	cmake --install "$(build)"

$(toolchain)/installed: cmake/requirements.txt
	@cmake/require-packages.sh g++ python3-venv
	$(PYTHON) -m venv "$(toolchain)"
	pip install --quiet --no-deps -r $<
	touch $@

test: library
	@cmake/require-packages.sh libgtest-dev
	$(configure) -DSLUICE_TESTS=ON
	$(compile) tests/all
	ctest --test-dir "$(build)" --output-on-failure --parallel

clean:
	rm -rf "$(build)"
