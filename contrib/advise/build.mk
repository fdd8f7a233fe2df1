# shipped.model is what "tests/evaluation/advise.py --ship" writes.
CLI_SOURCES += $(wildcard contrib/advise/*.c)
GENERATED += $(BUILD)/generated/contrib/advise/shipped.model.inc
$(call objects,contrib/advise/model.c): $(BUILD)/generated/contrib/advise/shipped.model.inc
