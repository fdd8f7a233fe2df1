# The tests run against three builds: the plain one, one with ASan and UBSan, and clang's for
# libFuzzer. Warnings are errors in the last two, which covers both compilers.

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
PYTHON := $(firstword $(wildcard /usr/bin/python3) python3)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzzers/%,$(wildcard tests/fuzz/*.c))

.PHONY: check check-kernel-debug run-tests test-programs sanitized fuzz unit-tests fuzzers bench

$(BUILD)/unit/%: $(BUILD)/objects/tests/unit/%.o $(BUILD)/objects/libperun.a
	$(call say,LINK)
	mkdir -p $(@D)
	$(LINK) -o $@ $^ $(PERUN_LIBS) -lcmocka

$(BUILD)/fuzzers/%: $(BUILD)/objects/tests/fuzz/%.o $(BUILD)/objects/libperun.a
	$(call say,LINK)
	mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(PERUN_LIBS)

# The command as it is without any optional library.
$(BUILD)/bin/perun-bare: \
		$(call objects,$(call sources_without,$(CLI_SOURCES) $(LIBRARY_SOURCES),$(OPTIONAL)))
	$(call say,LINK)
	mkdir -p $(@D)
	$(LINK) -o $@ $^ $(REQUIRED_LIBS)

# perun with the examples of docs/extending.md, whose rows are added to copies of the two tables.
$(BUILD)/generated/extended/formats.c: store/formats/formats.c
	mkdir -p $(@D)
	sed -e '1a extern const struct format strace_format;' \
		-e 's/&folded_format,/\&strace_format, &/' $< >$@

$(BUILD)/generated/extended/collectors.c: cli/record_collectors.c
	mkdir -p $(@D)
	sed -e '1a extern const struct collector strace_collector;' \
		-e 's/&perf_collector,/& \&strace_collector,/' $< >$@

$(BUILD)/extended/perun: $(call objects,$(filter-out cli/record_collectors.c,\
			$(call sources_without,$(CLI_SOURCES),$(MISSING)))) \
		$(call objects,$(wildcard docs/examples/strace_*.c) \
			$(addprefix $(BUILD)/generated/extended/,formats.c collectors.c)) \
		$(BUILD)/objects/libperun.a
	$(call say,LINK)
	mkdir -p $(@D)
	$(LINK) -o $@ $^ $(PERUN_LIBS) $(CLI_LIBS)

unit-tests: $(UNIT_TESTS)
fuzzers: $(FUZZERS)

sanitized:
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g -fno-omit-frame-pointer' \
		EXTRA_CFLAGS='$(SANITIZERS) -Werror' $(BUILD)/sanitized/bin/perun \
		$(BUILD)/sanitized/bin/perun-bare $(BUILD)/sanitized/extended/perun unit-tests itt

fuzz:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g' \
		EXTRA_CFLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link -Werror' \
		$(BUILD)/fuzz/bin/perun fuzzers itt

# Spot judges the verdicts of "verify". Without micromamba, that test is skipped.
$(BUILD)/spot/bin/ltlfilt:
	! command -v micromamba >/dev/null || micromamba create -q -y -p $(abspath $(BUILD))/spot \
		--override-channels -c conda-forge spot

test-programs: all sanitized fuzz $(BUILD)/node/.installed $(BUILD)/spot/bin/ltlfilt

# TESTS goes to pytest: make run-tests TESTS='tests/e2e/test_store.py -k killed'
TESTS := tests
run-tests:
	$(MAKE) $(JOBS) test-programs
	BUILD=$(abspath $(BUILD)) PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest -q -c tests/pytest.ini $(TESTS)

check:
	contrib/deps/install test
	$(MAKE) run-tests

# The whole sweeps of faults and the largest limits, of which "check" takes a sample.
.PHONY: check-faults
check-faults:
	contrib/deps/install test
	FAULTS=all $(MAKE) run-tests TESTS='$(wildcard $(patsubst %,tests/e2e/test_%.py,failed_* killed_writers fsck limits))'

# The counts depend on the compiler and its flags, so this is for CI and no part of "check".
.PHONY: check-instructions
check-instructions: all
	PERUN=$(BUILD)/bin/perun $(PYTHON) tests/instructions/run

# It downloads a gigabyte, so it is no part of "check".
check-kernel-debug:
	contrib/deps/install test
	$(MAKE) run-tests TESTS=tests/large

# conda-forge's Julia takes 1.3 GB, so this is no part of "check" either.
JULIA ?= $(BUILD)/julia/bin/julia
$(BUILD)/julia/bin/julia:
	micromamba create -y -p $(abspath $(BUILD))/julia --override-channels -c conda-forge julia

.PHONY: check-julia
check-julia: $(JULIA)
	$(MAKE) $(JOBS) all
	JULIA=$(abspath $(JULIA)) BUILD=$(abspath $(BUILD)) PYTHONDONTWRITEBYTECODE=1 \
		$(PYTHON) -m pytest -q -c tests/pytest.ini tests/julia

BENCH_PROGRAMS := $(BUILD)/bin/replay-events $(BUILD)/bin/requests $(BUILD)/bin/many-runs
$(BENCH_PROGRAMS): $(BUILD)/bin/%: $(BUILD)/objects/tests/bench/inputs/%.o $(BUILD)/objects/libperun.a
	$(call say,LINK)
	$(LINK) -o $@ $^ $(PERUN_LIBS)

bench:
	contrib/deps/install bench
	$(MAKE) $(JOBS) all $(BENCH_PROGRAMS) $(BUILD)/node/.installed
	PERUN=$(BUILD)/bin/perun $(PYTHON) tests/bench/run $(BENCH)

# EVALUATE names some of explain, predict and advise.
.PHONY: evaluate
evaluate:
	contrib/deps/install evaluate
	$(MAKE) $(JOBS) all
	PERUN=$(BUILD)/bin/perun EVALUATION_DIR=$(or $(EVALUATION_DIR),$(BUILD)/evaluation) \
		$(PYTHON) tests/evaluation/run $(EVALUATE)

# It makes fresh Debian systems, and needs root. STEPS names some steps of tests/packages/run.
.PHONY: check-packages
check-packages:
	contrib/deps/install roots
	tests/packages/run $(if $(ROOTS),--keep '$(ROOTS)') $(STEPS)
