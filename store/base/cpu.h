/* The processor that this runs on. */
#pragma once

#include "base/error.h"

/** Its name, which the caller frees; NULL if the system gives none. */
struct perun_error *cpu_model(char **ret) MUST_CHECK;
