# The front door. Everything it installs or builds goes under $(BUILD).
BUILD ?= build
PYTHON ?= python3
CMAKE_FLAGS ?=
PEERS ?= $(BUILD)/peers

build := $(abspath $(BUILD))
toolchain := $(build)/toolchain
peers := $(abspath $(PEERS))
export PATH := $(toolchain)/bin:$(PATH)

configure = cmake -S . -B "$(build)" -G Ninja --log-level=WARNING \
  -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_INSTALL_PREFIX="$(build)/install" \
  -DPython3_EXECUTABLE="$(toolchain)/bin/python" \
  $(if $(SLUICE_TARGETS),-DSLUICE_TARGETS="$(SLUICE_TARGETS)") $(CMAKE_FLAGS)
compile = cmake --build "$(build)" --target

.PHONY: all library tests-configured test exhaustive bench lint clean
.NOTPARALLEL:

all: library
	$(compile) quickstart
	"$(build)/examples/quickstart"

library: $(toolchain)/installed
	$(configure)
	$(compile) archives
	cmake --install "$(build)"

$(toolchain)/installed: cmake/versions.txt
	@cmake/require-packages.sh g++ python3-venv
	$(PYTHON) -m venv "$(toolchain)"
	pip install --quiet --no-deps --constraint $< cmake halide llvmlite ninja
	touch $@

tests-configured: library
	@cmake/require-packages.sh libgtest-dev opencl-c-headers ocl-icd-libopencl1 pocl-opencl-icd
	$(configure) -DSLUICE_TESTS=ON

test: tests-configured
	$(compile) tests/all
	ctest --test-dir "$(build)" --output-on-failure --parallel

exhaustive: tests-configured
	$(compile) sluice_exhaustive
	"$(build)/tests/sluice_exhaustive" $(ARGS)

bench: library $(peers)/installed
	@cmake/require-packages.sh libbenchmark-dev
	$(configure) -DSLUICE_BENCHMARKS=ON -DSLUICE_PEERS="$(peers)" $(if $(GGML_ROOT),-DGGML_ROOT="$(GGML_ROOT)")
	$(compile) sluice_bench
	python bench/sweep.py "$(build)/bench/sluice_bench" --out "$(build)/sweep.json" $(ARGS)

$(peers)/installed: bench/requirements.txt bench/install_peers.py
	$(PYTHON) -m venv "$(peers)"
	"$(peers)/bin/pip" install --quiet -r $<
	"$(peers)/bin/python" bench/install_peers.py
	touch $@

lint: tests-configured
	@cmake/require-packages.sh libbenchmark-dev
	pip install --quiet -r .ci/requirements.txt
	$(configure) -DSLUICE_BENCHMARKS=ON
	.ci/lint "$(build)"

clean:
	rm -rf "$(build)"
