/* The metric that the user asks for. */
#pragma once

#include "model/profile.h"

/** The metric called @name, the default one for NULL, or an error that lists the choices. */
struct perun_error *choose_metric(const struct perun_profile *profile, const char *name,
				  uint32_t *ret) MUST_CHECK;

/** The labels of the metrics, for a message. The caller frees them. */
struct perun_error *list_metrics(const struct perun_profile *profile, char **ret) MUST_CHECK;
