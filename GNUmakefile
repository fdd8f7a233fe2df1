# The one build. Each folder adds a fragment, and all output goes to $(BUILD).

VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
# Inlining across files saves a tenth of an import. clang would need a linker plugin for it.
CFLAGS ?= -O3 -g -fno-omit-frame-pointer $(LTO)
LTO := $(if $(findstring clang,$(shell $(CC) --version 2>/dev/null)),,-flto=auto)

PERUN_CPPFLAGS := -Istore -I. -I$(BUILD)/generated -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-DPERUN_VERSION='"$(VERSION)"'
PERUN_CFLAGS := -std=gnu11 -fPIC -fvisibility=hidden -fno-semantic-interposition \
	-Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wno-format-nonliteral -Wmissing-prototypes \
	-Wstrict-prototypes -Wwrite-strings -Wundef -Wno-missing-field-initializers $(EXTRA_CFLAGS)
COMPILE = $(CC) $(PERUN_CPPFLAGS) $(CPPFLAGS) $(CFLAGS) $(PERUN_CFLAGS) -MMD -MP -c -o $@ $<
LINK = $(CC) $(CFLAGS) $(EXTRA_CFLAGS) $(LDFLAGS) -Wl,--as-needed

objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))

# Recipes show as one word each; V=1 shows the commands.
ifeq ($(V),1)
say = @:
else
say = @printf '  %-6s %s\n' $(1) $@
MAKEFLAGS += --silent
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory
JOBS := $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: all clean deps demo lint install install-integration uninstall uninstall-integration
.DELETE_ON_ERROR:
.SECONDARY:
all:

include contrib/deps/build.mk perf-plugin/build.mk valgrind-tool/build.mk gdb-ext/build.mk \
	contrib/heap/build.mk contrib/itt/build.mk contrib/llvm/build.mk contrib/advise/build.mk \
	bpf/build.mk contrib/fleet/build.mk store/build.mk cli/build.mk contrib/debian/build.mk \
	tests/build.mk tests/lint.mk

$(BUILD)/objects/%.o: %.c GNUmakefile | $(BUILD)/.libraries
	$(call say,CC)
	mkdir -p $(@D)
	$(COMPILE)

-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)

deps:
	contrib/deps/install test lint

demo:
	contrib/deps/install demo
	$(MAKE) $(JOBS) all
	PERUN=$(BUILD)/bin/perun contrib/demo/run

lint:
	contrib/deps/install lint
	$(MAKE) $(JOBS) $(GENERATED)
	$(MAKE) $(JOBS) run-lint

# An install into a scratch directory says what to remove, so there is no list to keep.
uninstall: UNINSTALL := install
uninstall-integration: UNINSTALL := install install-integration
uninstall uninstall-integration:
	stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT && \
	$(MAKE) $(UNINSTALL) DESTDIR="$$stage" && \
	find "$$stage" ! -type d -printf '%P\0' | xargs -0 -I{} rm -f -- "$(DESTDIR)/{}" && \
	find "$$stage" -depth -type d -path "$$stage$(PREFIX:/=)/*" \
		-regex ".*/\(lib\|share\|share/doc\)/perun\(/.*\)?" -printf '%P\0' | \
		xargs -0 -I{} sh -c '[ ! -d "$$1" ] || rmdir --ignore-fail-on-non-empty "$$1"' - "$(DESTDIR)/{}"

clean:
	rm -rf $(BUILD)
