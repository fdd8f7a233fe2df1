# The log's reader is in libperun. The collector and the plain API run inside the program, and
# stand alone.
LIBRARY_SOURCES += $(wildcard contrib/itt/read/*.c)

ITT_COLLECTOR := $(BUILD)/lib/perun/libperun-ittnotify.so
ITT_SONAME := libperun-itt.so.0
ITT_JULIA := Perun/Project.toml Perun/src/Perun.jl
ITT_HEADERS := $(wildcard contrib/itt/*.h contrib/itt/*/*.h) store/base/shared_file.h \
	contrib/heap/ledger.h contrib/llvm/tally.h contrib/itt/build.mk
ITT_LINK = $(CC) $(PERUN_CPPFLAGS) -O2 -g -fno-omit-frame-pointer -fno-plt \
	$(filter-out $(EXTRA_CFLAGS),$(PERUN_CFLAGS)) $(filter -Werror,$(EXTRA_CFLAGS)) \
	-shared -Wl,-z,now,-z,defs,-z,nodelete $(LDFLAGS) -o $@ $(filter %.c,$^) -pthread -ldl

.PHONY: itt
all: itt
itt: $(ITT_COLLECTOR) $(BUILD)/lib/libperun-itt.so $(ITT_JULIA:%=$(BUILD)/share/perun/julia/%)

$(ITT_COLLECTOR): $(wildcard contrib/itt/collector/*.c) $(ITT_HEADERS) | $(BUILD)/.libraries
	$(call say,CC)
	mkdir -p $(@D)
	$(ITT_LINK)

$(BUILD)/lib/$(ITT_SONAME): contrib/itt/api/perun_itt.c $(ITT_HEADERS)
	$(call say,CC)
	mkdir -p $(@D)
	$(ITT_LINK) -Wl,-soname,$(ITT_SONAME)

$(BUILD)/lib/libperun-itt.so: $(BUILD)/lib/$(ITT_SONAME)
	ln -sf $(ITT_SONAME) $@

$(BUILD)/share/perun/julia/%: contrib/itt/julia/%
	install -Dm644 $< $@

.PHONY: install-itt
install: install-itt
install-itt: $(ITT_COLLECTOR) $(BUILD)/lib/$(ITT_SONAME)
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/lib/perun" $(ITT_COLLECTOR)
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/lib" $(BUILD)/lib/$(ITT_SONAME)
	ln -sf $(ITT_SONAME) "$(DESTDIR)$(PREFIX)/lib/libperun-itt.so"
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/include" contrib/itt/api/perun_itt.h
	for file in $(ITT_JULIA); do \
		install -Dm644 contrib/itt/julia/$$file "$(DESTDIR)$(PREFIX)/share/perun/julia/$$file"; \
	done
