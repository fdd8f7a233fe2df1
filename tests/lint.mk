# Linters, type checkers and the npm tools. Needs BUILD and PERUN_CPPFLAGS.
# `make lint LINT_FILES='a.c b.py'` checks only those files.

# Outside a git checkout, every file but the build's output counts as tracked.
ifndef LINT_FILES
LINT_FILES := $(wildcard $(shell git ls-files 2>/dev/null | grep . || \
	find . \( -path './$(BUILD)' -o -name .git \) -prune -o -type f -printf '%P\n'))
endif

# The files whose first line matches the regular expression $1.
lint_by_shebang = $(shell awk '/^\043!.*$1/ { print FILENAME } { nextfile }' \
	$(LINT_FILES) /dev/null)
# Debian's build of a tool, ahead of any that a version manager put on PATH.
lint_tool = $(firstword $(wildcard /usr/bin/$1) $1)
# Run command $1 on files $2, if there are any.
lint_each = $(if $(strip $2),$1 $2)

LINT_C = $(filter %.c %.h,$(LINT_FILES))
LINT_SHELL = $(sort $(filter %.sh,$(LINT_FILES)) $(call lint_by_shebang,[\/ ](ba|da)?sh( |$$)))
LINT_PYTHON = $(sort $(filter %.py,$(LINT_FILES)) $(call lint_by_shebang,python))
LINT_JS = $(filter %.js,$(LINT_FILES))

NODE_MODULES := $(BUILD)/node/node_modules

$(BUILD)/node/.installed: tests/package.json tests/package-lock.json
	@mkdir -p $(@D)
	@cp $^ $(@D)
	@echo 'installing the npm tools in $(@D)'
	@cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier
	@touch $@

LINTERS := lint-format lint-layers lint-shell lint-python lint-python-types lint-js lint-js-types \
	lint-tidy
.PHONY: run-lint format $(LINTERS)

run-lint: $(LINTERS)

format:
	@$(call lint_each,clang-format -i,$(LINT_C))

lint-format:
	@$(call lint_each,clang-format --dry-run --Werror,$(LINT_C))

lint-layers:
	@$(call lint_each,tests/lint/layers tests/lint/layers.txt,$(LINT_C) $(filter %.cc,$(LINT_FILES)))

lint-tidy: $(LINT_C:%=$(BUILD)/lint/%.tidy)

# clang-tidy counts even the warnings that it hides, so its output is shown only on failure.
# Every TRY doubles the paths, so the analyzer would use up any budget; its default takes 4x as long.
$(BUILD)/lint/%.tidy: % $(filter %.h,$(LINT_FILES)) $(filter %.clang-tidy,$(LINT_FILES))
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- -x c -std=gnu11 $(PERUN_CPPFLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=40000 \
		$(if $(filter valgrind-tool/% tests/workloads/%,$<),$(VALGRIND_CPPFLAGS) -Ivalgrind-tool) \
		$(if $(filter store/sql/extension/%,$<),-DPERUN_SQLITE_EXTENSION) \
		$(if $(filter contrib/llvm/pass/%,$<),$(LLVM_CPPFLAGS)) \
		$(if $(filter bpf/kernel/%,$<),$(BPF_FLAGS)) \
		$(if $(filter %.h,$<),-Wno-pragma-once-outside-header) >$@.log 2>&1 || \
		{ cat $@.log; rm -f $@; exit 1; }
	@mv $@.log $@

lint-shell:
	@$(call lint_each,$(call lint_tool,shellcheck) --external-sources,$(LINT_SHELL))

lint-python:
	@$(call lint_each,$(call lint_tool,flake8) --max-line-length 100,$(LINT_PYTHON))

lint-python-types:
	@$(call lint_each,$(call lint_tool,mypy) --strict --scripts-are-modules --no-error-summary \
		--cache-dir $(BUILD)/lint/mypy,$(filter-out tests/%,$(LINT_PYTHON)))

lint-js: $(BUILD)/node/.installed
	@$(call lint_each,NODE_PATH=$(abspath $(NODE_MODULES)) $(NODE_MODULES)/.bin/eslint \
		--config tests/eslint.config.js --max-warnings 0,$(LINT_JS))

lint-js-types: TSC_LIBS := es2020,dom,dom.iterable
lint-js-types: $(BUILD)/node/.installed
	@$(call lint_each,$(NODE_MODULES)/.bin/tsc --allowJs --checkJs --strict --noEmit \
		--target es2020 --lib $(TSC_LIBS),$(filter-out tests/%,$(LINT_JS)))
