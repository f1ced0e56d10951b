# Installing, and the two release files: a source tarball and a Debian package.

PREFIX ?= /usr/local
ZSH_COMPLETIONS ?= share/zsh/site-functions
VERSION := $(shell sed -n 's/.*RETRYLAB_VERSION "\(.*\)"/\1/p' common/version.h)

INSTALL_ROOT = $(DESTDIR)$(PREFIX)
# These keep their places under share/doc/retrylab, so that links between them work.
DOCUMENTS = README.md CHANGELOG.md LICENSE include/retrylab.h scenario.schema.json \
	$(wildcard docs/*.* docs/*/*.* $(foreach type,md c py mjs json csv, \
		examples/*.$(type) examples/*/*.$(type))) \
	$(sort $(shell find packages \( -name ".?*" -o -name __pycache__ -o -name "*.egg-info" \
		-o -name build -o -name test -o -name node_modules \) -prune -o -type f -print))

.PHONY: install uninstall dist deb schema

# put MODE FILE PLACE. A Mac has neither `install -D` nor the same `sed -i`.
PUT = put() { to="$(INSTALL_ROOT)/$$3"; mkdir -p "$${to%/*}"; install -m "$$1" "$$2" "$$to"; }

install: $(BUILD)/retrylab $(BUILD)/retrylab.1
	@set -e; umask 022; $(PUT); \
	put 755 $(BUILD)/retrylab bin/retrylab; \
	put 644 $(BUILD)/retrylab.1 share/man/man1/retrylab.1; \
	put 644 include/retrylab.h include/retrylab.h; \
	put 644 scripts/packaging/completion.bash share/bash-completion/completions/retrylab; \
	put 644 scripts/packaging/completion.zsh "$(ZSH_COMPLETIONS)/_retrylab"; \
	put 644 scenario.schema.json share/retrylab/scenario.schema.json; \
	put 644 scripts/packaging/retrylab.pc.in share/pkgconfig/retrylab.pc; \
	sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' scripts/packaging/retrylab.pc.in >"$$to"; \
	for file in $(DOCUMENTS); do put 644 $$file share/doc/retrylab/$$file; done
	@echo 'Installed $(INSTALL_ROOT)/bin/retrylab'

uninstall:
	rm -f "$(INSTALL_ROOT)/bin/retrylab"
	@rm -f "$(INSTALL_ROOT)/share/man/man1/retrylab.1" "$(INSTALL_ROOT)/include/retrylab.h" \
		"$(INSTALL_ROOT)/share/bash-completion/completions/retrylab" \
		"$(INSTALL_ROOT)/$(ZSH_COMPLETIONS)/_retrylab" \
		"$(INSTALL_ROOT)/share/pkgconfig/retrylab.pc"
	@rm -rf "$(INSTALL_ROOT)/share/retrylab" "$(INSTALL_ROOT)/share/doc/retrylab"

$(BUILD)/retrylab.1: scripts/packaging/man-page.sh $(BUILD)/retrylab
	$(call step,GEN) $^ >$@

# Of the last commit, so that no stray file is published.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=retrylab-$(VERSION)/ -o $(BUILD)/retrylab-$(VERSION).tar.gz HEAD

deb: $(BUILD)/retrylab $(BUILD)/retrylab.1
	@scripts/packages.sh check deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s install DESTDIR=$(BUILD)/deb/root PREFIX=/usr \
		ZSH_COMPLETIONS=share/zsh/vendor-completions
	@scripts/packaging/deb.sh $(BUILD)/deb $(VERSION) $(BUILD)

schema: $(BUILD)/retrylab
	$< show schema >scenario.schema.json
