/* What "query" and "sql" share: where the text comes from, and how the rows are shown. */
#pragma once

#include "cli/command.h"
#include "views/result_view.h"

extern const struct option_group result_options;

/** @operand, or standard input for "-". */
struct perun_error *read_statement(const char *operand, byte_vec *text) MUST_CHECK;

/** With @may_cut, a terminal gets only the first rows unless --limit says otherwise. */
struct perun_error *show_result(struct result *result, const struct arguments *arguments,
				bool may_cut) MUST_CHECK;

void say_query_warnings(const struct perun_query *query);
