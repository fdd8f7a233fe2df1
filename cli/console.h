/* What goes to the user beside the results: messages and progress, on standard error. */
#pragma once

#include "base/progress.h"
#include "model/profile.h"
#include "views/table.h"

/** One line, after "perun: ". What it quotes stays text. */
void say(const char *format, ...) PRINTF(1, 2);

/** Say what the runs of @profile lost, and what came up in loading it. */
void say_warnings(const char *name, const struct perun_profile *profile);

/** NULL unless standard error is a terminal. */
struct progress *console_progress(void);
void console_clear_progress(void);

/** Standard output. @colour is "always", "never", "auto" or NULL. */
struct terminal console_terminal(const char *colour);
