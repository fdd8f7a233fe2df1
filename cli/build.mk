CLI_SOURCES += $(wildcard cli/*.c)
all: $(BUILD)/bin/perun

$(BUILD)/bin/perun: $(call objects,$(call sources_without,$(CLI_SOURCES),$(MISSING))) \
		$(BUILD)/objects/libperun.a
	$(call say,LINK)
	mkdir -p $(@D)
	$(LINK) -o $@ $^ $(PERUN_LIBS) $(CLI_LIBS)

.PHONY: install-cli
install: install-cli
install-cli: $(BUILD)/bin/perun
	install -Dm755 $< "$(DESTDIR)$(PREFIX)/bin/perun"
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/share/doc/perun" README.md docs/*.md docs/*.png docs/*.svg
	install -d "$(DESTDIR)$(PREFIX)/share/man/man1"
	umask 022 && $< manual "$(DESTDIR)$(PREFIX)/share/man/man1"
	$< completion bash | \
		install -Dm644 /dev/stdin "$(DESTDIR)$(PREFIX)/share/bash-completion/completions/perun"
	$< completion zsh | install -Dm644 /dev/stdin "$(DESTDIR)$(PREFIX)/share/zsh/site-functions/_perun"
