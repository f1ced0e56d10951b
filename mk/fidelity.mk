# The simulator against real programs and the live engine. It takes minutes, so CI leaves it out.
# ONLY='NAME...' redoes just those tables, scenarios or clients.

.PHONY: fidelity

fidelity: $(BUILD)/retrylab sdks
	$(PYTHON) tests/fidelity/tables.py $(ONLY)
