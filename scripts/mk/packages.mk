# The wheel and the npm package. Both carry one bundle: the program, its libraries and the manual.

BUNDLE := $(BUILD)/bundle
ROOTS ?= $(BUILD)/roots

.PHONY: bundle wheel npm test-roots

bundle: $(BUILD)/retrylab $(BUILD)/retrylab.1
	@scripts/packages.sh check bundle
	@rm -rf $(BUNDLE)
	@$(MAKE) -s install DESTDIR=$(BUNDLE) PREFIX=
	@scripts/packaging/bundle.sh $(BUNDLE)

wheel: bundle
	@scripts/packages.sh check wheel
	@scripts/packaging/wheel.sh $(BUNDLE) $(BUILD)

npm: bundle
	@scripts/packages.sh check node
	@scripts/packaging/npm.sh $(BUNDLE) $(BUILD)

test-roots:
	@scripts/packages.sh install build bundle wheel node roots
	@$(MAKE) wheel npm
	tests/installed/roots.sh $(BUILD) $(ROOTS)
