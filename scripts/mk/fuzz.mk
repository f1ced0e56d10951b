# The long trials: fuzzing the parsers, and soaking `serve`.

FUZZ_SECONDS ?= 600
# A smoke run tries the seeds and a few changes to them, in a build that is quick to make.
FUZZED := BUILD=$(BUILD)/fuzz$(if $(SMOKE),-smoke) CC=clang \
	CFLAGS='$(SANITIZE_FLAGS) -fsanitize=fuzzer-no-link$(if $(SMOKE), -O0 -gline-tables-only)'
FUZZ_LIMIT = $(if $(SMOKE),-seed=1 -runs=300 -max_total_time=5,-max_total_time=$(FUZZ_SECONDS))
SOAK_REQUESTS ?= 1000000
FUZZERS := $(call programs_of,tests/fuzz/fuzz_*.c)
FUZZ_RUNS := $(patsubst tests/fuzz/fuzz_%.c,fuzz-%,$(wildcard tests/fuzz/fuzz_*$(ONLY)*.c))

.PHONY: fuzz fuzz-programs fuzzers soak $(FUZZ_RUNS)

fuzz:
	@scripts/packages.sh install build fuzz
	@$(if $(FUZZ_RUNS),,echo 'No fuzz target has "$(ONLY)" in its name.' >&2; exit 2)
	@$(MAKE) --keep-going $(FUZZED) $(FUZZ_RUNS)

fuzz-programs:
	@$(MAKE) $(FUZZED) fuzzers

fuzzers: $(FUZZERS)

# The corpus stays in the build folder, so each run goes on from the last.
$(FUZZ_RUNS): fuzz-%: $(BUILD)/tests/fuzz/fuzz_%
	@$(PYTHON) tests/fuzz/seeds.py $* $(BUILD)/$*
	@cd $(BUILD)/$* && $(abspath $<) $(FUZZ_LIMIT) -timeout=25 \
		-dict=words.dict corpus 2>log || { tail -n 60 log; echo "$*: see $$PWD"; exit 1; }
	@echo "$*: $$(tail -n 1 $(BUILD)/$*/log)"

$(BUILD)/libfuzzed.a: $(CORE_OBJECTS) $(BUILD)/sources.txt
	$(call step,AR) rm -f $@; $(AR) qcs $@ $(filter %.o,$^)

$(FUZZERS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/libfuzzed.a
	$(call step,LINK) $(CC) $(FLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(LIBS)

soak: $(BUILD)/retrylab
	@PYTHONPATH=tests/bench $(PYTHON) tests/soak/soak_serve.py $(SOAK_REQUESTS)
