/* Valgrind's tools name a function without its source file, and often without its object. */
#pragma once

#include "model/profile.h"

/**
 * Where one of @profiles never names a file, give each of its functions the object and file of
 * its one namesake in the others. This may replace any of them.
 */
struct perun_error *complete_from_namesakes(struct perun_profile **profiles,
					    size_t count) MUST_CHECK;
