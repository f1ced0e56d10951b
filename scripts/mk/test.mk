# Tests and benchmarks. Both run from the repository root.

programs_of = $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard $(1))))
UNIT_TESTS := $(call programs_of,tests/unit/test_*$(ONLY)*.c)
BENCHMARKS := $(call programs_of,tests/bench/bench_*.c)
RECORDER := $(BUILD)/tests/vectors/record_adaptive
SUPPORT_OBJECTS := $(call objects_of,$(wildcard tests/unit/support*.c))
SANITIZE_FLAGS := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all \
	-fsanitize=address,undefined,float-cast-overflow

# By default a sanitizer exits with 1, which a test could mistake for an unmet expectation.
export ASAN_OPTIONS ?= exitcode=99
export UBSAN_OPTIONS ?= exitcode=99:print_stacktrace=1
export RETRYLAB := $(abspath $(BUILD)/retrylab)

.PHONY: test test-all test-unit test-e2e test-sanitize bench audit

test:
	@scripts/packages.sh install build check test
	@$(MAKE) all test-unit
	@$(MAKE) test-e2e MARKS='not full'

# After `make test` on the same build, MARKS=full leaves out what has just run.
test-all:
	@scripts/packages.sh install build charts check test full node
	@$(MAKE) -s $(NODE_MODULES) $(FRAMEWORKS)/node_modules/.installed
	@if command -v micromamba >/dev/null; then $(MAKE) -s $(PYTHON_SDKS); \
	elif ! ls $(PYTHON_SDKS) >/dev/null 2>&1; then \
		echo 'micromamba is not installed, so the tests of the Python SDKs will be skipped.'; fi
	@$(MAKE) all test-unit
	@$(MAKE) test-e2e
	@$(MAKE) test-sanitize MARKS=

test-sanitize: SANITIZED = BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZE_FLAGS)'
test-sanitize:
	@$(MAKE) $(SANITIZED) all test-unit
	@$(MAKE) $(SANITIZED) test-e2e

$(BUILD)/tests/unit/test_invariants: $(call objects_of,commands/cli/arguments.c commands/cli/replay.c)

$(BUILD)/tests/bench/bench_adaptive $(BUILD)/tests/unit/test_adaptive: \
	$(call objects_of,tests/bench/adaptive_cases.c)

test-unit: $(UNIT_TESTS)
	@failed=; for test in $^; do echo "$$test"; $$test || failed="$$failed $$test"; done; \
	[ -z "$$failed" ] || { echo "Failed:$$failed" >&2; exit 1; }

test-e2e: $(BUILD)/retrylab $(RECORDER)
	$(PYTHON) -m pytest -q -ra -p no:cacheprovider -n 2 --dist loadfile tests/e2e \
		$(if $(ONLY),-k '$(ONLY)') $(if $(MARKS),-m '$(MARKS)')

audit: $(BUILD)/retrylab
	$(PYTHON) tests/audit/audit.py $(ONLY)
	$(if $(findstring $(or $(ONLY),explain),explain),$(PYTHON) tests/audit/hidden.py)

bench: $(BUILD)/retrylab $(BENCHMARKS)
	@scripts/packages.sh install bench
	@$(MAKE) -s $(NODE_MODULES)
	@if command -v micromamba >/dev/null; then $(MAKE) -s .tools/bench/.installed; fi
	@set -e; for program in $(BENCHMARKS); do $$program; done; \
	for script in $(sort $(wildcard tests/bench/bench_*.py)); do $(PYTHON) $$script; done

# An archive, so that a program links only the parts it uses.
$(BUILD)/libtesting.a: $(CORE_OBJECTS) $(SUPPORT_OBJECTS) $(BUILD)/sources.txt
	$(call step,AR) rm -f $@; $(AR) qcs $@ $(filter %.o,$^)

$(UNIT_TESTS) $(RECORDER): TEST_LIBS := -lcmocka
$(UNIT_TESTS) $(RECORDER) $(BENCHMARKS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/libtesting.a
	$(call step,LINK) $(CC) $(FLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(TEST_LIBS) $(LIBS)
