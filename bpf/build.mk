# ktrace is built for x86-64, if clang, bpftool and libbpf are there. What needs none of those is in
# libperun's archive, where the fuzzers and the benchmarks find it.
LIBRARY_SOURCES += $(wildcard bpf/*.c)

BPF_CC ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) $(wildcard /usr/sbin/bpftool))
MISSING += $(if $(and $(filter x86_64,$(shell uname -m)),$(BPFTOOL),$(shell command -v $(BPF_CC)), \
	$(shell pkg-config --atleast-version=1.1 libbpf 2>/dev/null && echo yes)),,bpf)
KTRACE_SOURCES := $(wildcard bpf/find/*.c bpf/load/*.c cli/ktrace/*.c)
CLI_SOURCES += $(KTRACE_SOURCES)

ifeq ($(call has,bpf),yes)
CLI_LIBS += -lbpf
GENERATED += $(BUILD)/generated/bpf/ktrace.skel.h
BPF_FLAGS := -target bpf -mcpu=v3 -D__TARGET_ARCH_x86 -I. \
	-idirafter /usr/include/$(shell cc -print-multiarch)

# BTF is made with the debug information, which linking then leaves out.
$(BUILD)/generated/bpf/ktrace.skel.h: $(wildcard bpf/kernel/*.[ch]) bpf/build.mk
	$(call say,BPF)
	mkdir -p $(@D)
	$(BPF_CC) $(BPF_FLAGS) -std=gnu11 -O2 -g -Wall -Wextra -Wno-unused-parameter \
		$(filter -Werror,$(EXTRA_CFLAGS)) -c -o $(@D)/whole.o bpf/kernel/ktrace.bpf.c
	$(BPFTOOL) gen object $(@D)/ktrace.o $(@D)/whole.o
	{ echo '#pragma GCC system_header'; $(BPFTOOL) gen skeleton $(@D)/ktrace.o name ktrace_bpf; } | \
		sed '1i #include "bpf/kernel/shared.h"' >$@
	grep -q ktrace_bpf__open $@

$(call objects,$(KTRACE_SOURCES)): $(BUILD)/generated/bpf/ktrace.skel.h
endif
