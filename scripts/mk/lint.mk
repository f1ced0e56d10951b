# Linters and formatters. Every warning is an error.

# Found with `find` and not git, so that a source archive can be linted too.
files_named = $(sort $(patsubst ./%,%,$(shell find . \( -name '.?*' -o -name node_modules \
	-o -path ./build -o -path './$(BUILD)' -o -path ./packages/python/build -o -path ./out \) -prune -o -name '$(1)' -print)))
C_FILES = $(call files_named,*.[ch])
TYPED_PYTHON = $(filter-out tests/%,$(call files_named,*.py))
STANDALONE_SOURCES := $(wildcard $(addsuffix /*.c,examples sim/programs/preload tests/plugins tests/clients tests/fuzz))
STANDALONE_OBJECTS := $(call objects_of,$(STANDALONE_SOURCES))
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/obj/%.tidy,$(CORE_SOURCES) $(CLI_SOURCES) $(TEST_SOURCES) \
	$(STANDALONE_SOURCES))
# Some of the compiler's warnings come only from its optimiser.
LINT_CFLAGS ?= -O2

.PHONY: lint lint-c lint-shell lint-python lint-js lint-workflows tidy format
.PHONY: macos program-objects

lint:
	@scripts/packages.sh check build test lint node
	@$(MAKE) --keep-going --output-sync lint-c lint-shell lint-python lint-js lint-workflows

lint-c:
	@echo '  clang-format'; clang-format --dry-run --Werror $(C_FILES)
	@$(MAKE) BUILD=$(BUILD)/lint CFLAGS='$(LINT_CFLAGS)' CPPFLAGS='$(CPPFLAGS) -Iinclude' WERROR=1 tidy

tidy: $(TIDY_STAMPS) $(OBJECTS) $(STANDALONE_OBJECTS)
-include $(STANDALONE_OBJECTS:.o=.d)

# Through the object, a file is checked again only when it or one of its headers has changed.
$(BUILD)/obj/%.tidy: %.c $(BUILD)/obj/%.o .clang-tidy
	$(call step,TIDY,$<) clang-tidy --quiet $< -- $(PROJECT_FLAGS) $(CPPFLAGS) >$@ 2>&1 \
		|| { cat $@; exit 1; }

# Our libraries' headers are linked one by one, so that none of Linux's own is found.
LIBRARY_HEADERS := microhttpd.h gnutls curl cjson csv.h zlib.h zconf.h
macos: export ZIG_GLOBAL_CACHE_DIR = $(abspath $(BUILD))/macos/cache
macos: export ZIG_LOCAL_CACHE_DIR = $(ZIG_GLOBAL_CACHE_DIR)
macos: .tools/zig/.installed libraries
	@mkdir -p $(BUILD)/macos/include
	@ln -sf $(wildcard $(foreach folder,/usr/include /usr/include/$(shell $(CC) -print-multiarch), \
		$(addprefix $(folder)/,$(LIBRARY_HEADERS)))) $(BUILD)/macos/include
	@$(MAKE) BUILD=$(BUILD)/macos SYSTEM=Darwin CC='.tools/zig/bin/zig cc -target aarch64-macos' \
		CFLAGS='-O0 -g0 -fno-sanitize=undefined' CPPFLAGS='-isystem $(BUILD)/macos/include' \
		CPATH= LIBRARY_PATH= WERROR=1 program-objects

program-objects: $(CORE_OBJECTS) $(call objects_of,$(CLI_SOURCES))

lint-shell:
	@echo '  shellcheck'; shellcheck .ci/run $(call files_named,*.sh) $(call files_named,*.bash)

# It reads action.yml too, through the job that uses it.
lint-workflows: .tools/actionlint/.installed
	.tools/actionlint/bin/actionlint .github/workflows/*.yml

lint-python: $(PYTHON_LINTERS)
	.tools/lint/bin/ruff check --quiet
	.tools/lint/bin/ruff format --quiet --diff
	$(if $(TYPED_PYTHON),$(MYPY) $(TYPED_PYTHON))

# Python outside tests/ may import the SDKs, whose types are in their own environment.
lint-python: $(if $(TYPED_PYTHON),$(PYTHON_SDKS))
MYPY := .tools/lint/bin/mypy --strict --cache-dir .tools/mypy-cache \
	--python-executable .tools/sdks/bin/python

# The style sheet of the page too, and the Node package's types as its users meet them.
lint-js: $(NODE_MODULES)
	node_modules/.bin/eslint --max-warnings 0
	node_modules/.bin/tsc --project packages/node/test/types

format: $(PYTHON_LINTERS)
	@clang-format -i $(C_FILES)
	@.tools/lint/bin/ruff check --quiet --select I --fix
	@.tools/lint/bin/ruff format --quiet
