# libcurl is loaded only when a fleet is used, so only its header is needed here.
LIBRARY_SOURCES += $(wildcard contrib/fleet/*.c)
GENERATED += $(BUILD)/generated/contrib/fleet/schema.sql.inc

.PHONY: install-fleet
install: install-fleet
install-fleet:
	install -Dm755 -t "$(DESTDIR)$(PREFIX)/share/perun" contrib/fleet/local-cluster
