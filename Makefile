# The front door; CONTRIBUTING.md lists its commands. All that it installs or builds goes under $(BUILD).
BUILD ?= build
PEERS ?= $(BUILD)/peers
PLATFORM ?= arm-64-linux
PYTHON ?= python3
TUNING ?= schedules/tuned

# Make would split a path at a space, and it or the shell would act on these characters.
special := : ; % \# * ? [ " ` \ $$
check_path = $(if $(strip $(word 2,x$(2)x) $(foreach c,$(special),$(findstring $(c),$(2)))), \
  $(error $(1), '$(2)', may hold no space and none of $(special)))
$(call check_path,The checkout's path,$(CURDIR))
$(foreach name,BUILD PEERS TUNING TOOLCHAIN GGML_ROOT,$(call check_path,$(name),$($(name))))
$(if $(BUILD),,$(error BUILD is empty; it must name a folder))

build := $(abspath $(BUILD))
cross := $(build)/$(PLATFORM)
arm64 := $(build)/arm64-packages
guest := $(build)/guest-packages
peers := $(abspath $(PEERS))
oldest_torch := $(build)/oldest-torch
toolchain := $(build)/toolchain
export PATH := $(toolchain)/bin:$(PATH)
MAKEFLAGS += --no-print-directory

require = @cmake/require-packages.sh
configure_in = cmake -S . -B "$(1)" -G Ninja --log-level=WARNING -Wno-unused-cli -DCMAKE_INSTALL_PREFIX="$(1)/install" \
  -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DPython3_EXECUTABLE="$(toolchain)/bin/python" \
  -DSLUICE_TUNING="$(abspath $(TUNING))" $(CMAKE_FLAGS)
configure = $(call configure_in,$(build)) $(if $(SLUICE_TARGETS),-DSLUICE_TARGETS="$(SLUICE_TARGETS)")
configure_cross = $(call configure_in,$(cross)) -DSLUICE_PLATFORM=$(PLATFORM) \
  -DSLUICE_AUTOSCHEDULERS:PATH="$(wildcard $(toolchain)/lib/python3*/site-packages/halide/lib64)" \
  -DSLUICE_GENERATOR="$(build)/compiler/sluice_generate" $(if $(TOOLCHAIN),--toolchain "$(abspath $(TOOLCHAIN))")
compile = cmake --build "$(build)" --target
compile_cross = cmake --build "$(cross)" --target

.PHONY: all generator library release wheel train plot gated-layer custom-ops clean with-tests test exhaustive \
  exhaustive-halide test-sanitized test-avx512 test-halide test-make test-release test-tuning test-python lint \
  with-benchmarks bench tune bundle bundle-arm tune-bundle tune-bundle-arm cross cross-with-tests test-emulated \
  model model-cuda model-neon
.NOTPARALLEL:

all: library
	$(compile) quickstart
	"$(build)/examples/quickstart"

$(build):
	@cmake/build-folder.sh create "$@"

$(toolchain)/installed: cmake/versions.txt | $(build)
	$(require) g++ python3-venv
	$(PYTHON) -m venv "$(toolchain)"
	pip install --quiet --no-deps --constraint $< cmake halide llvmlite ninja
	touch $@

generator: $(toolchain)/installed
	$(configure)
	$(compile) sluice_generate

library: $(toolchain)/installed
	$(configure)
	$(compile) archives
	cmake --install "$(build)"

release: library
	$(compile) release

wheel: $(toolchain)/installed
	$(require) python3-dev
	rm -f "$(build)"/wheel/sluice*.whl
	pip wheel --quiet --no-deps --wheel-dir "$(build)/wheel" $(or $(FROM),.)

train:
	$(require) libopenblas-dev
	$(MAKE) library
	$(compile) train
	"$(build)/examples/train"

plot: library
	$(compile) plot_swish
	"$(build)/examples/plot_swish" >docs/swish.svg

# Each of these examples is a project of its own, which knows Sluice only as it is installed.
define build_example
	cmake -S examples/$(1) -B "$(build)/$(1)" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
	  -DCMAKE_PREFIX_PATH="$(build)/install"
	cmake --build "$(build)/$(1)" --target $(2)
endef

gated-layer: library
	$(call build_example,gated_layer,all)
	"$(build)/gated_layer/gated_layer"

custom-ops: library $(peers)/installed
	$(require) opencl-c-headers ocl-icd-libopencl1 pocl-opencl-icd
	$(call build_example,custom_ops,all)
	"$(build)/custom_ops/measure_error"
	"$(peers)/bin/python" examples/custom_ops/against_pytorch.py "$(build)/custom_ops/libgates_shared.so"

clean:
	cmake/build-folder.sh remove "$(build)"

# ---- Tests

with-tests: library
	$(require) libgtest-dev opencl-c-headers ocl-icd-libopencl1 pocl-opencl-icd
	$(configure) -DSLUICE_TESTS=ON

test: with-tests
	$(compile) tests/all
	ctest --test-dir "$(build)" --output-on-failure --parallel --label-exclude sanitized

exhaustive: with-tests
	$(compile) sluice_exhaustive
	"$(build)/tests/sluice_exhaustive" $(ARGS)

exhaustive-halide: with-tests
	$(compile) sluice_halide_tests
	"$(build)/tests/halide/sluice_halide_tests" --gtest_filter='Exhaustive.*'

test-sanitized: with-tests
	$(require) clang-22 libclang-rt-22-dev
	$(compile) sluice_tests_address sluice_tests_thread
	ctest --test-dir "$(build)" --output-on-failure --parallel --label-regex sanitized
	pip install --quiet --constraint .ci/requirements.txt atheris
	tests/fuzz/run.sh "$(build)" clang++-22 $(or $(FUZZ_LENGTH),1)

# The last pattern is the kernel that the meta-package stands for.
$(guest)/unpacked: | $(build)
	cmake/unpack-packages.sh amd64 "$(guest)" busybox-static isolinux syslinux-common \
	  '?reverse-depends(?exact-name(linux-image-cloud-amd64))'
	touch $@

test-avx512: with-tests $(guest)/unpacked
	$(require) bochs bochs-term bochsbios vgabios genisoimage
	$(compile) sluice_tests sluice_digest
	set -f; tests/avx512/run.sh "$(build)" "$(guest)" $(ARGS)

test-make:
	$(require) git
	tests/front_door.sh

test-release: release
	$(require) clang-22 pkgconf
	tests/consumers/run.sh "$(build)" gcc:g++ clang-22:clang++-22

test-halide: with-benchmarks
	tests/halide/installed.sh "$(build)"

test-tuning: with-benchmarks
	tests/tuning.sh "$(build)"

# The link lends it the peers' CUDA libraries, which it cannot load without.
$(oldest_torch)/installed: tests/python/oldest.txt $(peers)/installed
	rm -rf "$(oldest_torch)"
	"$(peers)/bin/pip" install --quiet --no-deps --target "$(oldest_torch)" -r $<
	ln -s "$(peers)"/lib/python3*/site-packages/nvidia "$(oldest_torch)"
	touch $@

test-python: wheel $(peers)/installed $(oldest_torch)/installed
	"$(peers)/bin/pip" install --quiet -r tests/python/requirements.txt
	"$(peers)/bin/pip" install --quiet --force-reinstall --no-deps "$(build)"/wheel/sluice*.whl
	"$(peers)/bin/python" -m pytest -q -rs tests/python
	PYTHONPATH="$(oldest_torch)" "$(peers)/bin/python" -m pytest -q -rs -m "not slow" \
	  $(patsubst %,tests/python/test_%.py,torch torch_experts tracing derivatives swap export dtensor)

lint: with-benchmarks $(peers)/installed
	$(require) g++-aarch64-linux-gnu libclang-rt-22-dev libopenblas-dev python3-dev
	$(configure)
	$(compile) tests/halide/custom_ops.sluice/include/custom_ops.h
	$(call build_example,gated_layer,all)
	$(call build_example,custom_ops,gates.sluice/include/gates.h)
	pip install --quiet -r .ci/requirements.txt
	.ci/lint "$(build)" "$(peers)"

# ---- Benchmarks and tuning

with-benchmarks: with-tests
	$(require) libbenchmark-dev
	$(configure) -DSLUICE_BENCHMARKS=ON

$(peers)/installed: bench/requirements.txt bench/install_peers.py | $(build)
	$(PYTHON) -m venv "$(peers)"
	"$(peers)/bin/pip" install --quiet -r $<
	"$(peers)/bin/python" bench/install_peers.py
	touch $@

bench: with-benchmarks $(peers)/installed
	$(configure) -DSLUICE_PEERS="$(peers)" $(if $(GGML_ROOT),-DGGML_ROOT="$(abspath $(GGML_ROOT))")
	$(compile) sluice_bench
	"$(peers)/bin/python" bench/sweep/sweep.py --harness "$(build)/bench/libsluice_harness.so" \
	  --out "$(build)/sweep.json" $(ARGS)

define tune_in
	cmake --build "$(1)" --target sluice_probe
	PYTHONPATH=compiler:bench/sweep python tuner/tune.py --probe "$(1)/tuner/sluice_probe" \
	  --work "$(1)/tune" --out "$(TUNING)" $(2) $(ARGS)
endef

tune:
	mkdir -p "$(TUNING)"
	$(MAKE) with-benchmarks
	$(call tune_in,$(build))
	$(MAKE) library

# ---- Bundles, for a machine without the toolchain

# They are put together among CMake's own files, since one unpacked beside its archive holds results.
staging := $(build)/CMakeFiles/staging

define pack
	rm -rf "$(staging)"
	cmake --install "$(1)" --component $(3) --strip --prefix "$(staging)/$(2)" >/dev/null
	$(4)
	tar -C "$(staging)" -czf "$(build)/$(2).tar.gz" $(2)
	@du -h "$(build)/$(2).tar.gz"
endef

comma := ,
define pack_tests
	cmake --build "$(1)" --target bundled
	$(compile) sluice_digest
	$(call tune_in,$(1),--build-only --targets cuda$(comma)opencl)
	$(call pack,$(1),$(2),bundle,"$(build)/tests/sluice_digest" avx2 >"$(staging)/$(2)/reference-digest.txt" && \
	  cmake --install "$(1)" --component tuning --strip --prefix "$(staging)/$(2)/tuning" >/dev/null)
endef

bundle: with-benchmarks
	$(configure) -DSLUICE_PEERS= -DGGML_ROOT=
	$(call pack_tests,$(build),sluice-bundle)

bundle-arm: with-tests cross-with-tests
	$(call pack_tests,$(cross),sluice-bundle-arm)

tune-bundle:
	$(MAKE) TUNING= with-benchmarks
	$(call tune_in,$(build),--build-only)
	$(call pack,$(build),sluice-tune,tuning)

tune-bundle-arm:
	$(MAKE) TUNING= cross-with-tests
	$(call tune_in,$(cross),--build-only)
	$(call pack,$(cross),sluice-tune-arm,tuning)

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

$(arm64)/unpacked: | $(build)
	cmake/unpack-packages.sh arm64 "$(arm64)" libgtest-dev libbenchmark-dev 'libbenchmark1*'
	touch $@

cross-with-tests: cross $(arm64)/unpacked
	$(configure_cross) -DSLUICE_TESTS=ON -DSLUICE_BENCHMARKS=ON -DCMAKE_PREFIX_PATH="$(arm64)/usr"

test-emulated: with-tests cross-with-tests
	$(require) qemu-user
	$(compile) sluice_tests sluice_digest llama_swiglu
	$(compile_cross) tests/all
	ctest --test-dir "$(cross)" --output-on-failure --parallel
	qemu-x86_64 -cpu max "$(build)/tests/sluice_digest" avx2 >"$(cross)/avx2-digest.txt"
	qemu-aarch64 -L /usr/aarch64-linux-gnu "$(cross)/tests/sluice_digest" neon | diff -s - "$(cross)/avx2-digest.txt"
	tests/emulated_x86.sh "$(build)"

model: model-neon model-cuda

model-cuda: with-tests
	$(compile) cuda_model

model-neon: cross
	$(require) clang-22 llvm-22
	clang++-22 --target=aarch64-linux-gnu -O3 -S bench/neon/baseline.cpp -o "$(cross)/baseline.s"
	python -m bench.neon.model --mca llvm-mca-22 "$(cross)/baseline.s" "$(cross)"/kernels/*_neon.s
