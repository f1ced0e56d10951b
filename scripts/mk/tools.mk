# Pinned tools from npm and conda-forge. They live outside $(BUILD), so `make clean` keeps them.

NODE_MODULES := node_modules/.installed
PYTHON_SDKS := .tools/sdks/.installed .tools/frameworks/.installed
PYTHON_LINTERS := .tools/lint/.installed

.PHONY: sdks

sdks: $(NODE_MODULES) $(PYTHON_SDKS)

$(NODE_MODULES): package.json package-lock.json
	@scripts/packages.sh install node
	@echo "Installing into node_modules: the packages in package.json"
	@npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

.tools/%/.installed: scripts/mk/conda-%.txt
	@scripts/conda-env.sh $< $(@D)
	@touch $@
