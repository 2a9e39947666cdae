# Each target installs what it needs: system packages with apt-get, Python packages under build/.

PYTHON ?= python3
ARGS ?=
# Earlier versions also go through the system headers, which takes far longer.
CLANG_TIDY ?= clang-tidy-22

VENV := build/venv
BENCH_VENV := build/bench-venv
RAY_VENV := build/ray-venv
ARM_SYSROOT := build/arm-sysroot
EARLIER_ONNX := build/earlier-onnx
WITH_FOVEAL := PYTHONPATH=build/release/python
C_SOURCES = $(shell git ls-files '*.c' '*.cc' '*.cpp' '*.h' '*.hpp')

# A target whose name is a plain word makes no file of that name.
.PHONY: $(shell sed -n 's/^\([a-z-]*\):.*/\1/p' Makefile)
# Two package managers or two builds must not run at once. Ninja uses every core by itself.
.NOTPARALLEL:

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "%-14s%s\n", $$1, $$2 }'

build: build/release/build.ninja ## Build the library, the command and the Python package
	cmake --build --preset release

demo: build ## Classify a photo with a pretrained ResNet-18
	@$(WITH_FOVEAL) $(VENV)/bin/python -m tools.demo

fashion: build fashion-data $(VENV)/fashion.installed ## Train a small CNN on Fashion-MNIST, and plot the curve
	$(WITH_FOVEAL) $(VENV)/bin/python examples/train_fashion_mnist.py $(ARGS)

test: build fashion-data cortex-m-packages opencl-packages $(VENV)/test.installed $(EARLIER_ONNX)/installed ## Run the C++ and Python tests; ARGS go to pytest
	ctest --preset release
	FOVEAL_EARLIER_ONNX=$(EARLIER_ONNX) $(WITH_FOVEAL) \
	  $(VENV)/bin/python -m pytest tests/python $(ARGS)

sanitize: packages opencl-packages ## Run the C++ tests under ASan and UBSan
	cmake --preset sanitize
	cmake --build --preset sanitize
	ctest --preset sanitize

races: packages ## Run the stream and many-thread tests under ThreadSanitizer
	cmake --preset races
	cmake --build --preset races
	ctest --preset races

build-arm: packages arm-packages $(ARM_SYSROOT)/unpacked ## Cross-build for 64-bit Arm, in build/arm
	cmake --preset arm
	cmake --build --preset arm

test-arm: build-arm ## Run its C++ tests under QEMU, with and without the int8 dot product
	ctest --preset cortex-a76
	ctest --preset cortex-a53

test-clang: packages clang-packages ## Run the C++ tests under Clang; HIGHWAY names the prefix of another Highway
	cmake --preset clang -U hwy_DIR -Dhwy_ROOT="$(abspath $(HIGHWAY))"
	cmake --build --preset clang
	ctest --preset clang

fuzz: build fuzz-packages $(VENV)/test.installed ## Fuzz each parser for ten minutes; ARGS name targets and libFuzzer's flags
	cmake --preset fuzz
	cmake --build --preset fuzz
	$(WITH_FOVEAL):.:tests/python:tests/python/operators \
	  $(VENV)/bin/python tests/fuzz/seeds.py build/fuzz/seeds
	tests/fuzz/run $(ARGS)

lint: build lint-packages $(VENV)/lint.installed ## Check formatting, lints and types
	@clang-format-19 --dry-run --Werror $(C_SOURCES)
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	[ $$(uname -m) != x86_64 ] || $(CLANG_TIDY) --quiet bench/fma_peak.c -- -mavx2 -mfma
	run-$(CLANG_TIDY) -quiet -p build/release -extra-arg=-w '^(?!.*/build/venv/)'

format: lint-packages $(VENV)/lint.installed ## Format the sources
	@clang-format-19 -i $(C_SOURCES)
	$(VENV)/bin/ruff check --fix-only
	$(VENV)/bin/ruff format

bench: build cortex-m-packages $(BENCH_VENV)/bench.installed ## Race other runtimes; ARGS=--help lists the options
	$(WITH_FOVEAL) $(BENCH_VENV)/bin/python -m bench $(ARGS)

bench-report: $(BENCH_VENV)/bench.installed ## Write the last race into the pages on performance
	$(BENCH_VENV)/bin/python -m bench.report $(ARGS)

bench-gpu: build $(BENCH_VENV)/bench.installed ## Check an NVIDIA GPU, and race PyTorch on it
	$(WITH_FOVEAL) $(BENCH_VENV)/bin/python -m bench.gpu $(ARGS)

check-models: build $(BENCH_VENV)/bench.installed ## Compare large models with ONNX Runtime
	$(WITH_FOVEAL) $(BENCH_VENV)/bin/python -m bench.check $(ARGS)

check-switch: build speech-packages $(BENCH_VENV)/bench.installed ## Race three of ONNX Runtime's users, unmodified
	$(WITH_FOVEAL) $(BENCH_VENV)/bin/python -m bench.switch $(ARGS)

check-page: build browser-packages $(VENV)/test.installed ## Use the page of `inspect --html` in a browser
	$(WITH_FOVEAL) $(VENV)/bin/python -m pytest tests/python/test_outline.py $(ARGS)

soak: build $(VENV)/test.installed ## Soak, fork, grow inputs tenfold, and go past the limits
	$(WITH_FOVEAL) $(VENV)/bin/python -m bench.endurance $(ARGS)

check-c: build cortex-m-packages $(VENV)/test.installed ## Run the C for all node tests and models
	FOVEAL_ALL_OF_C=1 $(WITH_FOVEAL) $(VENV)/bin/python -m pytest tests/python/test_generated_c*.py $(ARGS)

check-opencl: build opencl-packages $(VENV)/test.installed $(BENCH_VENV)/bench.installed ## Run all node tests, operators, large models and more kernels on OpenCL
	FOVEAL_GPU_TRIALS=100 ctest --preset release -R '^gpu$$'
	$(WITH_FOVEAL) $(BENCH_VENV)/bin/python -m bench.check --device opencl --models resnet18 minilm
	FOVEAL_ALL_OF_OPENCL=1 $(WITH_FOVEAL) $(VENV)/bin/python -m pytest tests/python/test_opencl.py $(ARGS)
	FOVEAL_TEST_DEVICE=opencl $(WITH_FOVEAL) $(VENV)/bin/python -m pytest tests/python/operators -k on_a_device

dist: wheel deb ## Make the wheel and the .deb, in dist/

wheel: build $(VENV)/dist.installed ## Make a wheel that holds the libraries it needs
	PATH="$(CURDIR)/$(VENV)/bin:$$PATH" $(VENV)/bin/python -m tools.wheel build/release dist

deb: build deb-packages ## Make a Debian package
	cd build/release && cpack -D CPACK_OUTPUT_FILE_PREFIX="$(CURDIR)/dist"

check-install: deb $(VENV)/test.installed ## Use the installed C library and the .deb from outside
	$(WITH_FOVEAL) $(VENV)/bin/python -m pytest tests/packages/test_system.py $(ARGS)

check-dist: dist $(VENV)/test.installed ## Use every package from outside; one of them compiles again
	$(WITH_FOVEAL) $(VENV)/bin/python -m pytest tests/packages $(ARGS)

# Ray Serve's replicas always listen on every interface, so the test gets a network with only one.
check-ray: demo ray-packages $(RAY_VENV)/ray.installed ## Run the Ray example on a local cluster of two nodes
	$(WITH_FOVEAL) unshare --net --map-root-user sh -c 'ip link set lo up && exec "$$@"' - \
	  $(RAY_VENV)/bin/python -m pytest tests/ray $(ARGS)

packages:
	@tools/install-packages $$(cat requirements/debian.txt)

cortex-m-packages:
	@tools/install-packages gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm

deb-packages:
	@tools/install-packages dpkg-dev file

opencl-packages:
	@tools/install-packages ocl-icd-libopencl1 pocl-opencl-icd

speech-packages:
	@tools/install-packages espeak-ng

browser-packages:
	@tools/install-packages chromium

ray-packages:
	@tools/install-packages iproute2

arm-packages:
	@tools/install-packages g++-aarch64-linux-gnu qemu-user

clang-packages:
	@tools/install-packages clang-22

$(ARM_SYSROOT)/unpacked: requirements/debian.txt
	@tools/make-arm-sysroot $(@D) libstdc++6 $$(grep -E -e '-(dev|headers)$$' $< | grep -v ^python)
	@touch $@

fashion-data:
	@tools/install-packages dataset-fashion-mnist

fuzz-packages:
	@tools/install-packages clang-22 libclang-rt-22-dev llvm-22

lint-packages:
	@tools/install-packages clang-format-19 $(CLANG_TIDY)

build/release/build.ninja: CMakePresets.json $(VENV)/demo.installed | packages
	cmake --preset release -DPython_EXECUTABLE="$(CURDIR)/$(VENV)/bin/python"
	@touch $@

$(VENV)/pyvenv.cfg $(BENCH_VENV)/pyvenv.cfg $(RAY_VENV)/pyvenv.cfg: | packages
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Foveal needs Python 3.11 \
	or later: name one with PYTHON=")'
	$(PYTHON) -m venv $(@D)

define pip_install
@echo "Installing $< into $(@D)" >&2
@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
@touch $@
endef

$(VENV)/demo.installed: requirements/demo.txt $(VENV)/pyvenv.cfg
	$(pip_install)

$(VENV)/test.installed: requirements/test.txt $(VENV)/demo.installed
	$(pip_install)

$(VENV)/dist.installed: requirements/dist.txt $(VENV)/demo.installed
	$(pip_install)

$(RAY_VENV)/ray.installed: requirements/ray.txt requirements/demo.txt $(RAY_VENV)/pyvenv.cfg
	$(pip_install)

$(VENV)/fashion.installed: requirements/fashion.txt $(VENV)/test.installed
	$(pip_install)

$(EARLIER_ONNX)/installed: requirements/earlier-onnx.txt | $(VENV)/pyvenv.cfg
	@echo "Installing $< into $(@D)" >&2
	@$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $< \
	  --no-deps --no-compile --upgrade --target $(@D)
	@touch $@

$(VENV)/lint.installed: requirements/lint.txt $(VENV)/test.installed
	$(pip_install)

$(BENCH_VENV)/bench.installed: requirements/bench.txt requirements/test.txt requirements/demo.txt \
                               $(BENCH_VENV)/pyvenv.cfg
	$(pip_install)
