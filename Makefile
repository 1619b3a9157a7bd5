# The front door; README.md lists its commands. All that it installs or builds goes under $(BUILD).
BUILD ?= build
PEERS ?= $(BUILD)/peers
PLATFORM ?= arm-64-linux
PYTHON ?= python3

build := $(abspath $(BUILD))
cross := $(build)/$(PLATFORM)
arm64 := $(build)/arm64-packages
peers := $(abspath $(PEERS))
toolchain := $(build)/toolchain
export PATH := $(toolchain)/bin:$(PATH)

require = @cmake/require-packages.sh
configure_in = cmake -S . -B "$(1)" -G Ninja --log-level=WARNING -DCMAKE_INSTALL_PREFIX="$(1)/install" \
  -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DPython3_EXECUTABLE="$(toolchain)/bin/python" $(CMAKE_FLAGS)
configure = $(call configure_in,$(build)) $(if $(SLUICE_TARGETS),-DSLUICE_TARGETS="$(SLUICE_TARGETS)")
configure_cross = $(call configure_in,$(cross)) -DSLUICE_PLATFORM=$(PLATFORM) \
  -DSLUICE_GENERATOR="$(build)/schedules/sluice_generate" $(if $(TOOLCHAIN),--toolchain "$(abspath $(TOOLCHAIN))")
compile = cmake --build "$(build)" --target
compile_cross = cmake --build "$(cross)" --target

.PHONY: all library generator with-tests with-benchmarks test exhaustive bench bundle lint clean \
  cross cross-with-tests test-emulated bundle-arm model
.NOTPARALLEL:

all: library
	$(compile) quickstart
	"$(build)/examples/quickstart"

$(toolchain)/installed: cmake/versions.txt
	$(require) g++ python3-venv
	$(PYTHON) -m venv "$(toolchain)"
	pip install --quiet --no-deps --constraint $< cmake halide llvmlite ninja
	touch $@

generator: $(toolchain)/installed
	$(configure)
	$(compile) sluice_generate

library: generator
	$(compile) archives
	cmake --install "$(build)"

clean:
	rm -rf "$(build)"

# ---- Tests

with-tests: library
	$(require) libgtest-dev opencl-c-headers ocl-icd-libopencl1 pocl-opencl-icd
	$(configure) -DSLUICE_TESTS=ON

test: with-tests
	$(compile) tests/all
	ctest --test-dir "$(build)" --output-on-failure --parallel

exhaustive: with-tests
	$(compile) sluice_exhaustive
	"$(build)/tests/sluice_exhaustive" $(ARGS)

lint: with-benchmarks
	pip install --quiet -r .ci/requirements.txt
	.ci/lint "$(build)"

# ---- Benchmarks

with-benchmarks: with-tests
	$(require) libbenchmark-dev
	$(configure) -DSLUICE_BENCHMARKS=ON

$(peers)/installed: bench/requirements.txt bench/install_peers.py
	$(PYTHON) -m venv "$(peers)"
	"$(peers)/bin/pip" install --quiet -r $<
	"$(peers)/bin/python" bench/install_peers.py
	touch $@

bench: with-benchmarks $(peers)/installed
	$(configure) -DSLUICE_PEERS="$(peers)" $(if $(GGML_ROOT),-DGGML_ROOT="$(abspath $(GGML_ROOT))")
	$(compile) sluice_bench
	"$(peers)/bin/python" bench/sweep/sweep.py --harness "$(build)/bench/libsluice_harness.so" \
	  --out "$(build)/sweep.json" $(ARGS)

# ---- Bundles, for a machine without the toolchain

define pack
	cmake --build "$(1)" --target bundled
	rm -rf "$(build)/$(2)"
	cmake --install "$(1)" --component bundle --strip --prefix "$(build)/$(2)" >/dev/null
	$(compile) sluice_digest
	"$(build)/tests/sluice_digest" avx2 >"$(build)/$(2)/reference-digest.txt"
	tar -C "$(build)" -czf "$(build)/$(2).tar.gz" $(2)
	@du -h "$(build)/$(2).tar.gz"
endef

bundle: with-benchmarks
	$(configure) -DSLUICE_PEERS= -DGGML_ROOT=
	$(call pack,$(build),sluice-bundle)

bundle-arm: with-tests cross-with-tests
	$(call pack,$(cross),sluice-bundle-arm)

# ---- Other platforms. Without a TOOLCHAIN file for one, only its kernels are generated.

ifeq ($(PLATFORM),arm-64-linux)
TOOLCHAIN ?= cmake/aarch64-linux.cmake
cross_compiler := g++-aarch64-linux-gnu
endif

cross: generator
	$(require) $(cross_compiler)
	$(configure_cross)
	$(compile_cross) $(if $(TOOLCHAIN),archives,kernels)
	$(if $(TOOLCHAIN),cmake --install "$(cross)",@echo "Kernels and tables are in $(cross)/kernels")

$(arm64)/unpacked:
	cmake/unpack-arm64-packages.sh "$(arm64)" libgtest-dev libbenchmark-dev 'libbenchmark1*'
	touch $@

cross-with-tests: cross $(arm64)/unpacked
	$(configure_cross) -DSLUICE_TESTS=ON -DSLUICE_BENCHMARKS=ON -DCMAKE_PREFIX_PATH="$(arm64)/usr"

test-emulated: with-tests cross-with-tests
	$(require) qemu-user
	$(compile) tests/all llama_swiglu
	$(compile_cross) tests/all
	ctest --test-dir "$(cross)" --output-on-failure --parallel
	qemu-x86_64 -cpu max "$(build)/tests/sluice_digest" avx2 >"$(cross)/avx2-digest.txt"
	qemu-aarch64 -L /usr/aarch64-linux-gnu "$(cross)/tests/sluice_digest" neon | diff -s - "$(cross)/avx2-digest.txt"
	tests/emulated_x86.sh "$(build)"

model: cross
	$(require) clang-22 llvm-22
	clang++-22 --target=aarch64-linux-gnu -O3 -S bench/neon/baseline.cpp -o "$(cross)/baseline.s"
	python bench/neon/model.py --mca llvm-mca-22 "$(cross)/baseline.s" "$(cross)"/kernels/*_neon.s
