# The source archive, which holds what is committed, and the Debian package that is made of it.
.PHONY: dist deb
TARBALL := $(BUILD)/perun-$(VERSION).tar.gz

dist:
	[ -e .git ] || { echo "'make dist' packs a git checkout, and this is none" >&2; exit 1; }
	git diff --quiet HEAD || echo "the archive leaves out the changes that are not committed" >&2
	mkdir -p $(BUILD)
	git -c tar.umask=022 archive --prefix=perun-$(VERSION)/ -o $(TARBALL) HEAD
	echo $(TARBALL)

deb:
	contrib/deps/install deb
	$(MAKE) dist
	contrib/debian/make-package $(TARBALL) $(BUILD)/debian
