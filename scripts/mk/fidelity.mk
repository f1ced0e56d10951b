# The simulator against real programs and the live engine. It takes minutes, so CI leaves it out.
# ONLY='NAME...' redoes just those tables, scenarios, clients or gateways. RUNS=N runs each N times.

.PHONY: fidelity explain-fidelity

fidelity: $(BUILD)/retrylab sdks .tools/libraries/.installed .tools/frameworks/.installed \
		$(FRAMEWORKS)/node_modules/.installed tests/fidelity/node_modules/.installed
	@scripts/packages.sh install fidelity
	$(PYTHON) tests/fidelity/tables.py $(ONLY)

TOKEN_BUCKET := tests/fidelity/token_bucket

# RECORDINGS=DIR keeps the logs, and reuses those that are there.
explain-fidelity: $(BUILD)/retrylab $(TOKEN_BUCKET)/node_modules/.installed
	@scripts/packages.sh install fidelity
	$(PYTHON) tests/fidelity/limiters.py $(RECORDINGS)

tests/fidelity/node_modules/.installed $(TOKEN_BUCKET)/node_modules/.installed: \
		%/node_modules/.installed: %/package.json %/package-lock.json
	@scripts/packages.sh install node
	@echo "Installing into $(@D): the packages in $<"
	@cd $* && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@
