# The table of verdicts in docs/data/libraries.csv. ONLY='NAME...' redoes just those columns.

FRAMEWORKS := tests/libraries/frameworks

.PHONY: libraries-table

libraries-table: $(BUILD)/retrylab sdks .tools/libraries/.installed \
		$(FRAMEWORKS)/node_modules/.installed
	$(PYTHON) tests/libraries/table.py $(BUILD)/retrylab $(ONLY)

$(FRAMEWORKS)/node_modules/.installed: $(FRAMEWORKS)/package.json $(FRAMEWORKS)/package-lock.json
	@scripts/packages.sh install node
	@echo "Installing into $(@D): the packages in $<"
	@cd $(FRAMEWORKS) && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@
