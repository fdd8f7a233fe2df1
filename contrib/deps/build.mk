# Which libraries are here. When an optional one is missing, or WITHOUT names it, the sources that
# need it are left out, and its files without_NAME.c stand in and say what to install.

REQUIRED_HEADERS := sqlite3.h elfutils/libdw.h zstd.h zlib.h xxhash.h libiberty/demangle.h \
	yajl/yajl_parse.h pcre2.h
REQUIRED_LIBS := -lsqlite3 -ldw -lelf -lzstd -lz -lyajl -liberty -lpcre2-8 -lm

# Those without a _LIBS are loaded when they are first used.
OPTIONAL := bpf curl expat git2 linear protobuf traceevent yaml zydis
bpf_HEADER := bpf/usdt.bpf.h
bpf_SOURCES := bpf/find/% bpf/load/% cli/ktrace/%
curl_HEADER := curl/curl.h
curl_SOURCES := %/http.c
expat_HEADER := expat.h
expat_SOURCES := %/xml_input.c
expat_LIBS := -lexpat
git2_HEADER := git2.h
git2_SOURCES := %/git_history.c
linear_HEADER := linear.h
linear_SOURCES := %/linear_train.c
protobuf_HEADER := protobuf-c/protobuf-c.h
protobuf_SOURCES := %.pb-c.c $(filter-out %/pprof_records.c,$(wildcard store/*/pprof*.c))
protobuf_LIBS := -lprotobuf-c
traceevent_HEADER := traceevent/event-parse.h
traceevent_SOURCES := %/trace_fields.c perf-plugin/data/tracepoints.c
traceevent_LIBS := -ltraceevent
yaml_HEADER := yaml.h
yaml_SOURCES := store/formats/diffkemp.c
yaml_LIBS := -lyaml
# Version 4 brought this header.
zydis_HEADER := Zydis/Disassembler.h
zydis_SOURCES := %/disassemble.c %/instruction.c %/graph/sweep.c contrib/advise/flow.c
zydis_LIBS := -lZydis

ifneq ($(filter-out $(OPTIONAL) llvm valgrind,$(WITHOUT)),)
$(error WITHOUT takes any of: $(sort $(OPTIONAL) llvm valgrind))
endif

# The headers among $1 that the compiler does not find.
absent_headers = $(shell for header in $1; do \
	printf '\043if !__has_include(<%s>)\n"%s"\n\043endif\n' $$header $$header; done | \
	$(CC) $(CPPFLAGS) -E -P -x c - 2>/dev/null | tr -d '"')
ABSENT_HEADERS := $(call absent_headers,$(REQUIRED_HEADERS) $(foreach name,$(OPTIONAL),$($(name)_HEADER)))

# Other fragments add to this what lacks a tool.
MISSING := $(WITHOUT) $(foreach name,$(OPTIONAL),$(if $(filter $($(name)_HEADER),$(ABSENT_HEADERS)),$(name))) \
	$(if $(shell command -v protoc-c),,protobuf)
has = $(if $(filter $1,$(MISSING)),,yes)

# What to compile of the sources $1, when the libraries $2 are missing.
sources_without = $(filter-out $(foreach name,$(OPTIONAL),\
	$(if $(filter $(name),$2),$($(name)_SOURCES),%/without_$(name).c)),$1)
PERUN_LIBS = $(foreach name,$(filter-out $(MISSING),$(OPTIONAL)),$($(name)_LIBS)) $(REQUIRED_LIBS)

# One line that names the remedy, in place of a screen of errors.
$(BUILD)/.libraries:
	mkdir -p $(@D)
	lacks='$(if $(shell command -v $(firstword $(CC))),$(filter $(REQUIRED_HEADERS),$(ABSENT_HEADERS)),$(CC))'; \
	[ -z "$$lacks" ] || { echo "cannot build without $$lacks; run 'contrib/deps/install build'" >&2; exit 1; }
	touch $@

# This changes when a library comes or goes, so that all is linked again.
.PHONY: always
$(BUILD)/.missing: always | $(BUILD)/.libraries
	[ -e $@ ] && [ "$$(cat $@)" = '$(sort $(MISSING))' ] || echo '$(sort $(MISSING))' >$@

all: $(BUILD)/.missing
	$(if $(strip $(MISSING)),echo 'built without $(sort $(MISSING)); see docs/install.md' >&2)
