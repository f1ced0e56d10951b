# `make` builds build/retrylab and installs nothing. `make help` lists the other targets.

BUILD ?= build
# Fat objects hold machine code too, so that each test links without optimising all of it again.
FAT_OBJECTS = $(shell $(CC) -flto -ffat-lto-objects -Werror -S -o - -x c /dev/null >/dev/null 2>&1 \
	&& echo -ffat-lto-objects)
ifeq ($(origin CFLAGS),undefined)
CFLAGS := -O2 -g -flto=auto $(FAT_OBJECTS)
endif
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
SYSTEM := $(shell uname -s)

# Apple's compiler does not look where Homebrew installs.
ifeq ($(SYSTEM),Darwin)
export CPATH ?= $(shell brew --prefix)/include
export LIBRARY_PATH ?= $(shell brew --prefix)/lib
endif

# No fused multiply-add, so that a seed gives the same figures on every processor.
PROJECT_FLAGS := -std=c11 -D_GNU_SOURCE -I. -ffp-contract=off -pthread -Wall -Wextra \
	-Wno-missing-field-initializers
FLAGS := $(PROJECT_FLAGS) $(if $(filter 1,$(WERROR)),-Werror) $(CPPFLAGS) $(CFLAGS)
LIBS := -lmicrohttpd -lgnutls -lcurl -lcjson -lcsv -lz -lm -ldl $(LDLIBS)

MAKEFLAGS += --no-builtin-rules --no-print-directory
# Sub-makes share the top one's jobs, and `make clean all` must run in order.
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell getconf _NPROCESSORS_ONLN)
endif

# Starts a recipe line: one short line of output, or the whole command with V=1.
step = $(if $(V),,@printf '  %-5s %s\n' $(1) $(or $(2),$@);) mkdir -p $(@D);
objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

CORE_FOLDERS := common mockserver strategies sim reports commands
CORE_SOURCES := $(sort $(shell find $(CORE_FOLDERS) \( -name cli -o -name preload \) -prune -o -name "*.c" -print))
CLI_SOURCES := $(wildcard commands/cli/*.c)
TEST_SOURCES := $(wildcard tests/unit/*.c tests/bench/*.c tests/fuzz/*.c tests/vectors/*.c)
SCENARIOS := $(wildcard sim/scenario/builtin/*.json)
PAGE_FILES := reports/render/page/style.css reports/render/page/script.js
EXAMPLE_CLIENTS := examples/client.py examples/client.mjs
EMBEDDED_OBJECTS := $(patsubst %,$(BUILD)/obj/%.o,builtin_scenarios page_files example_clients \
	$(if $(filter Linux,$(SYSTEM)),timed_waits))
CORE_OBJECTS := $(call objects_of,$(CORE_SOURCES)) $(EMBEDDED_OBJECTS)
OBJECTS := $(CORE_OBJECTS) $(call objects_of,$(CLI_SOURCES) $(TEST_SOURCES))

.PHONY: all demo clean help libraries FORCE
.DELETE_ON_ERROR:

all: $(BUILD)/retrylab

$(BUILD)/retrylab: $(call objects_of,$(CLI_SOURCES)) $(CORE_OBJECTS) $(BUILD)/sources.txt
	$(call step,LINK) $(CC) $(FLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIBS)

$(BUILD)/obj/%.o: %.c $(BUILD)/flags.txt | libraries
	$(call step,CC,$<) $(CC) $(FLAGS) -MMD -MP -c -o $@ $<

$(EMBEDDED_OBJECTS): $(BUILD)/obj/%.o: $(BUILD)/%.c $(BUILD)/flags.txt | libraries
	$(call step,CC,$<) $(CC) $(FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/builtin_scenarios.c: scripts/embed-files.sh $(SCENARIOS) $(BUILD)/sources.txt Makefile
	$(call step,GEN) $< sim/scenario/builtin.h builtin_scenario builtin_scenarios \
		$(addsuffix .json,$(sort $(basename $(SCENARIOS)))) >$@

$(BUILD)/page_files.c: scripts/embed-files.sh $(PAGE_FILES) Makefile
	$(call step,GEN) $< reports/render/page_files.h page_file page_files $(PAGE_FILES) >$@

$(BUILD)/example_clients.c: scripts/embed-files.sh $(EXAMPLE_CLIENTS) Makefile
	$(call step,GEN) $< commands/check/example_lines.h example_client example_clients $(EXAMPLE_CLIENTS) >$@

# It runs inside users' programs, so it takes none of the flags that ask for a sanitizer.
$(BUILD)/timed_waits.so: sim/programs/preload/timed_waits.c sim/programs/preload/timed_waits.h
	$(call step,CC,$<) $(CC) $(PROJECT_FLAGS) -O2 -s -shared -fPIC -o $@ $< -ldl

$(BUILD)/timed_waits.c: $(BUILD)/timed_waits.so Makefile
	$(call step,GEN) { echo '#include "sim/programs/preload/timed_waits.h"'; \
		echo 'const unsigned char timed_waits_library[] = {'; od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; \
		echo '}; const size_t timed_waits_bytes = sizeof timed_waits_library;'; } >$@

# Rewritten only when they differ, so that a new flag or a deleted file causes a rebuild.
$(BUILD)/flags.txt: export CONTENT = $(CC) $(FLAGS) $(LDFLAGS) $(LIBS)
$(BUILD)/sources.txt: export CONTENT = $(CORE_SOURCES) $(CLI_SOURCES) $(SCENARIOS)
$(BUILD)/flags.txt $(BUILD)/sources.txt: FORCE
	@mkdir -p $(@D); echo "$$CONTENT" | cmp -s - $@ || echo "$$CONTENT" >$@

export CC CPPFLAGS PYTHON
libraries:
	@scripts/packages.sh check build

demo:
	@scripts/packages.sh install build charts check
	@$(MAKE) all
	$(BUILD)/retrylab run batch --out out

clean:
	rm -rf $(BUILD)

help:
	@echo 'make                build $(BUILD)/retrylab'
	@echo 'make demo           install what is missing, build, run a scenario, write charts to out/'
	@echo 'make install        install under PREFIX ($(PREFIX)); `make uninstall` undoes it'
	@echo 'make dist           pack the last commit as a source tarball in $(BUILD)/'
	@echo 'make deb            build a Debian package in $(BUILD)/'
	@echo 'make wheel          build a Python wheel that carries the program, in $(BUILD)/'
	@echo 'make npm            build an npm package that carries the program, in $(BUILD)/'
	@echo 'make schema         redo scenario.schema.json, after a change to a key'
	@echo 'make test           install what is missing, and run the quick tests'
	@echo 'make test-all       add the real SDKs, a browser, packaging, the manual and sanitizers'
	@echo 'make test-unit      cmocka tests only (ONLY=WORD picks programs by name)'
	@echo 'make test-e2e       pytest tests only (ONLY=WORD is passed to pytest -k)'
	@echo 'make test-sanitize  both kinds, under ASan and UBSan'
	@echo 'make test-roots     as root, try the wheel and the npm package in minimal Debian systems'
	@echo 'make sdks           install the real SDKs that some tests drive'
	@echo 'make bench          run the benchmarks (ONLY=WORD picks some)'
	@echo 'make smoke          run each benchmark and fuzz target for a moment, to see that it works'
	@echo 'make audit          test the advice on random scenarios (ONLY=WORD picks a kind)'
	@echo 'make check-examples time `retrylab check` on the correct clients'
	@echo 'make check-stability repeat `retrylab check` 20 times while every core is busy'
	@echo 'make check-mutants  run `retrylab check` on each client with one bug (ONLY=BUG picks some)'
	@echo 'make libraries-table  redo the verdicts in docs/data/libraries.csv (ONLY=NAME picks a library)'
	@echo 'make ranking        redo the ranking in docs/strategies.md'
	@echo 'make fidelity       redo the rows behind docs/fidelity.md (ONLY=NAME picks a part)'
	@echo 'make explain-fidelity  test explain on nginx, HAProxy and an npm limiter (5 minutes)'
	@echo 'make fuzz           fuzz each parser for FUZZ_SECONDS (600; ONLY=WORD picks targets)'
	@echo 'make soak           send serve a million mixed requests, watching memory and descriptors'
	@echo 'make lint           run every linter; or one: lint-c, -shell, -python, -js, -workflows'
	@echo 'make macos          compile the program for a Mac with zig, without linking it'
	@echo 'make format         format the C and Python files'
	@echo 'make clean          remove $(BUILD)/, keeping installed tools'
	@echo 'Settings: CC, CFLAGS, CPPFLAGS, LDFLAGS, BUILD=DIR, PREFIX, DESTDIR, WERROR=1, V=1'

include scripts/mk/tools.mk scripts/mk/test.mk scripts/mk/lint.mk scripts/mk/check.mk scripts/mk/libraries.mk scripts/mk/docs.mk scripts/mk/fidelity.mk
include scripts/mk/install.mk scripts/mk/packages.mk scripts/mk/fuzz.mk
-include $(OBJECTS:.o=.d)
