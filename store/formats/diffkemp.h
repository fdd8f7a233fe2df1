/* The output of "diffkemp compare". */
#pragma once

#include "base/input.h"
#include "model/semantic_changes.h"

/** @path is diffkemp-out.yaml, or the directory that holds it. */
struct perun_error *diffkemp_open(const char *path, struct diffkemp *ret) MUST_CHECK;
struct perun_error *diffkemp_read(struct input **input, struct diffkemp *ret) MUST_CHECK;
