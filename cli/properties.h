/* What "verify", "check" and "ktrace --verify" share. */
#pragma once

#include "cli/command.h"
#include "engine/verify/verification.h"

#define PROPERTIES_NAME ".perun.properties"

/** The nearest file of that name, up to the top of the repository, or NULL. The caller frees it. */
struct perun_error *find_project_file(const char *name, char **ret) MUST_CHECK;

/** Add those in @files; with @or_project and no file, the project's, if it has any. */
struct perun_error *load_properties(struct properties *properties, const pattern_vec *files,
				    bool or_project) MUST_CHECK;

void say_property_warnings(const struct verification *verification);

int status_of_outcome(enum outcome outcome);
