/* The plan of a trace: each place that was asked for, with its kind of probe or why it has none. */
#pragma once

#include "bpf/request.h"
#include "views/table.h"

struct probe {
	enum probe_kind kind;
	bool is_pinned; /* its kind was asked for */
	/* As a profile knows the function. The file is "" unless it is static. */
	const char *name, *object, *file;
	const char *host, *host_file; /* the function that a site is in */
	const char *locator;	      /* what finds it again, after its kind, on any kernel */

	const char *path;   /* of a user binary */
	const char *group;  /* a tracepoint's system or a USDT's provider */
	uint64_t address;   /* in the kernel, or an offset in the binary */
	uint32_t btf_id;    /* if fentry can take it */
	const char *format; /* of a tracepoint's records */

	const char *dropped; /* the reason, or NULL */
	bool is_missed;	     /* it was dropped, but is expected in the results */
	bool has_failed;     /* to attach, which a dry run does not show */
};

struct probe_list {
	VEC(struct probe) all;
	struct string_pool strings;
	struct id_table index;
};

void probe_list_release(struct probe_list *list);

/** Add a copy of @probe and its strings, unless that place is there by that name already. */
struct perun_error *probe_list_add(struct probe_list *list, struct probe probe) MUST_CHECK;

struct perun_error *probe_drop(struct probe_list *list, struct probe *probe, const char *format,
			       ...) PRINTF(3, 4) MUST_CHECK;

/** Drop those from @first on that @requests skip, by their name or by its stem. */
struct perun_error *probe_list_skip(struct probe_list *list, size_t first,
				    const struct requests *requests) MUST_CHECK;

/** How many that are not dropped are of @kind; of any, for ANY_KIND. */
size_t probe_list_count(const struct probe_list *list, enum probe_kind kind);

/** The names of the kinds in use, such as "fentry, kprobe". */
struct kind_names {
	char text[96];
} probe_list_kinds(const struct probe_list *list);

struct perun_error *probe_list_print(const struct probe_list *list,
				     const struct terminal *terminal) MUST_CHECK;
void probe_list_json(const struct probe_list *list, FILE *out);

/** Write it as requests that pin the kinds. */
struct perun_error *probe_list_save(const struct probe_list *list, const char *path) MUST_CHECK;
