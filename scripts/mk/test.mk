# Tests and benchmarks. Both run from the repository root.

programs_of = $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard $(1))))
UNIT_TESTS := $(call programs_of,tests/unit/test_*$(ONLY)*.c)
UNIT_RUNS := $(addsuffix .run,$(UNIT_TESTS))
# A smoke run's programs have names of their own, so that `make bench` never times one.
BENCH_SUFFIX := $(if $(SMOKE),.smoke)
BENCHMARKS := $(addsuffix $(BENCH_SUFFIX),$(call programs_of,tests/bench/bench_*$(ONLY)*.c))
BENCH_SCRIPTS := $(sort $(wildcard tests/bench/bench_*$(ONLY)*.py))
RECORDER := $(BUILD)/tests/vectors/record_adaptive
SUPPORT_OBJECTS := $(call objects_of,$(wildcard tests/unit/support*.c))
SANITIZE_FLAGS := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all \
	-fsanitize=address,undefined,float-cast-overflow
SANITIZED := BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZE_FLAGS)'
NO_LTO := $(if $(filter -ffat-lto-objects,$(CFLAGS)),-fno-lto)
PYTEST_WORKERS ?= 2

# By default a sanitizer exits with 1, which a test could mistake for an unmet expectation.
export ASAN_OPTIONS ?= exitcode=99
export UBSAN_OPTIONS ?= exitcode=99:print_stacktrace=1
export RETRYLAB := $(abspath $(BUILD)/retrylab)

.PHONY: test test-all test-tools test-unit test-e2e test-sanitize test-programs sanitized-programs
.PHONY: bench bench-tools smoke audit $(UNIT_RUNS)

# Many of the quick tests mostly wait, so they get more workers than two cores would suggest.
test:
	@scripts/packages.sh install build check test
	@$(MAKE) --keep-going all test-unit
	@$(MAKE) test-e2e MARKS='not full' PYTEST_WORKERS=4

test-all: test-tools
	@$(MAKE) --keep-going all test-unit
	@$(MAKE) test-e2e
	@$(MAKE) test-sanitize

test-tools:
	@scripts/packages.sh install build charts check test full node
	@$(MAKE) -s $(NODE_MODULES) $(FRAMEWORKS)/node_modules/.installed
	@if command -v micromamba >/dev/null; then $(MAKE) -s $(PYTHON_SDKS); \
	elif ! ls $(PYTHON_SDKS) >/dev/null 2>&1; then \
		echo 'micromamba is not installed, so the tests of the Python SDKs will be skipped.'; fi

test-sanitize:
	@$(MAKE) $(SANITIZED) --keep-going all test-unit
	@$(MAKE) $(SANITIZED) test-e2e MARKS='$(if $(MARKS),($(MARKS)) and )not plain'

test-programs: $(BUILD)/retrylab $(UNIT_TESTS) $(RECORDER)

sanitized-programs:
	@$(MAKE) $(SANITIZED) test-programs

$(BUILD)/tests/unit/test_invariants: $(call objects_of,commands/cli/arguments.c)

$(BUILD)/tests/bench/bench_adaptive$(BENCH_SUFFIX) $(BUILD)/tests/unit/test_adaptive: \
	$(call objects_of,tests/bench/adaptive_cases.c)

test-unit: $(UNIT_RUNS)

# They run side by side, so each one's output is held until it ends.
$(UNIT_RUNS): %.run: %
	@output=$$($< 2>&1); status=$$?; printf '%s\n' "$<" "$$output"; exit $$status

test-e2e: $(BUILD)/retrylab $(RECORDER)
	$(PYTHON) -m pytest -q -ra -p no:cacheprovider -n $(PYTEST_WORKERS) --dist loadfile tests/e2e \
		$(if $(ONLY),-k '$(ONLY)') $(if $(MARKS),-m '$(MARKS)')

audit: $(BUILD)/retrylab
	$(PYTHON) tests/audit/audit.py $(ONLY)
	$(if $(findstring $(or $(ONLY),explain),explain),$(PYTHON) tests/audit/hidden.py)
	$(if $(findstring $(or $(ONLY),scaling),scaling),$(PYTHON) tests/audit/scaling.py)
	$(if $(findstring $(or $(ONLY),laws),laws),$(PYTHON) tests/audit/laws.py)

bench: $(BUILD)/retrylab $(BENCHMARKS) bench-tools
	@set -e; for program in $(BENCHMARKS); do $$program; done; \
	for script in $(BENCH_SCRIPTS); do $(PYTHON) $$script; done

bench-tools:
	@scripts/packages.sh install bench
	@$(MAKE) -s $(NODE_MODULES)
	@if command -v micromamba >/dev/null; then $(MAKE) -s .tools/bench/.installed; fi

# SMOKE=1 cuts each to a moment. A crash or a wrong result still fails, but no speed is judged.
smoke:
	@$(MAKE) SMOKE=1 bench
	@$(MAKE) SMOKE=1 fuzz

# An archive, so that a program links only the parts it uses.
$(BUILD)/libtesting.a: $(CORE_OBJECTS) $(SUPPORT_OBJECTS) $(BUILD)/sources.txt
	$(call step,AR) rm -f $@; $(AR) qcs $@ $(filter %.o,$^)

$(UNIT_TESTS) $(RECORDER): TEST_LIBS := -lcmocka
# Only a benchmark's figures need the code that the program has.
$(UNIT_TESTS) $(RECORDER) $(if $(SMOKE),$(BENCHMARKS)): LINK_FLAGS := $(NO_LTO)
$(UNIT_TESTS) $(RECORDER): $(BUILD)/%: $(BUILD)/obj/%.o
$(BENCHMARKS): $(BUILD)/%$(BENCH_SUFFIX): $(BUILD)/obj/%.o
$(UNIT_TESTS) $(RECORDER) $(BENCHMARKS): $(BUILD)/libtesting.a
	$(call step,LINK) $(CC) $(FLAGS) $(LINK_FLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) \
		$(filter %.a,$^) $(TEST_LIBS) $(LIBS)
