# Measurements of `retrylab check`. They take minutes, so CI leaves them out.

.PHONY: check-examples check-stability check-mutants

check-examples: $(BUILD)/retrylab $(NODE_MODULES) $(PYTHON_SDKS)
	@$(PYTHON) tests/clients/measure.py examples

check-stability: $(BUILD)/retrylab
	@$(PYTHON) tests/clients/measure.py stability

check-mutants: $(BUILD)/retrylab
	@$(PYTHON) tests/clients/measure.py mutants $(ONLY)
