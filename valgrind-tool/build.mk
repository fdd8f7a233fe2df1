# The tool is linked with Valgrind's core, and is built if pkg-config knows that for x86-64.
# VALGRIND_PREFIX picks another installation than the system's.

valgrind_config = $(shell $(if $(VALGRIND_PREFIX),PKG_CONFIG_LIBDIR=$(VALGRIND_PREFIX)/lib/pkgconfig) \
	pkg-config $1 valgrind 2>/dev/null)
MISSING += $(if $(filter amd64-linux,$(call valgrind_config,--variable=platform)),,valgrind)

ifeq ($(call has,valgrind),yes)
VALGRIND_EXEC_DIR ?= $(dir $(firstword $(wildcard $(addsuffix /valgrind/vgpreload_core-amd64-linux.so, \
	$(addprefix $(call valgrind_config,--variable=prefix)/,libexec lib lib64 lib/x86_64-linux-gnu)))))
VALGRIND_INCLUDE := $(call valgrind_config,--variable=includedir)
VALGRIND_TOOL := $(BUILD)/lib/perun/valgrind/perun-amd64-linux
VALGRIND_SOURCES := $(wildcard valgrind-tool/tool/*.c)
VALGRIND_CPPFLAGS := -isystem $(VALGRIND_INCLUDE) -isystem $(dir $(VALGRIND_INCLUDE)) \
	-DVGA_amd64=1 -DVGO_linux=1 -DVGP_amd64_linux=1 -DVGPV_amd64_linux_vanilla=1 \
	-DPERUN_VERSION='"$(VERSION)"'
VALGRIND_FLAGS := -O2 -g -std=gnu11 -fno-strict-aliasing -fno-builtin -fno-stack-protector -fno-pie \
	-U_FORTIFY_SOURCE -Wall -Wextra -Wshadow -Wmissing-prototypes -Wno-unused-parameter \
	$(filter -Werror,$(EXTRA_CFLAGS)) \
	-static -no-pie -nodefaultlibs -nostartfiles -u _start -Wl,--build-id=none \
	-Wl,-Ttext-segment=$(call valgrind_config,--variable=valt_load_address) \
	-Wl,--wrap=vgModuleLocal_read_debuginfo_dwarf3,--wrap=vgModuleLocal_read_callframe_info_dwarf3

# Valgrind takes all its parts from one directory, so ours has links to the stock ones.
link_valgrind_parts = find $(VALGRIND_EXEC_DIR) -mindepth 1 -maxdepth 1 ! -name 'perun-*' \
	-exec ln -sft "$1" {} +

all: $(VALGRIND_TOOL)
$(VALGRIND_TOOL): $(VALGRIND_SOURCES) $(wildcard valgrind-tool/*.h valgrind-tool/tool/*.h) \
		valgrind-tool/build.mk
	$(call say,CC)
	mkdir -p $(@D)
	$(call link_valgrind_parts,$(@D))
	$(CC) $(VALGRIND_CPPFLAGS) $(VALGRIND_FLAGS) -o $@ $(VALGRIND_SOURCES) \
		$(call valgrind_config,--libs) -lgcc-sup-amd64-linux

.PHONY: install-valgrind integrate-valgrind
install: install-valgrind
install-valgrind: $(VALGRIND_TOOL)
	install -Dm755 -t "$(DESTDIR)$(PREFIX)/lib/perun/valgrind" $<
	$(call link_valgrind_parts,$(DESTDIR)$(PREFIX)/lib/perun/valgrind)
	install -Dm644 -t "$(DESTDIR)$(PREFIX)/include" valgrind-tool/perun_valgrind.h

# A link, as the tool finds perun by its own place.
install-integration: integrate-valgrind
integrate-valgrind: install
	mkdir -p "$(DESTDIR)$(VALGRIND_EXEC_DIR)"
	ln -sf "$(PREFIX)/lib/perun/valgrind/perun-amd64-linux" "$(DESTDIR)$(VALGRIND_EXEC_DIR)"
endif
