/* For the files without_NAME.c, which stand in for what needs a library that the build lacked. */
#pragma once

#include "base/error.h"

/* They have the parameters of what they replace, and no use for them. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define WITHOUT(task, packages) \
	task " needs a library that this build lacks; install " packages ", and build Perun again"
