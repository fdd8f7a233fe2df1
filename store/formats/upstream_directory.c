/* Finds the profiles in a .perun directory: those that indexes list, and the pending ones. */
#include <dirent.h>
#include <errno.h>

#include "base/decode.h"
#include "base/files.h"
#include "formats/upstream.h"

#define HEX "0123456789abcdef"

void upstream_listing_release(struct upstream_listing *listing)
{
	vec_release(&listing->entries);
	string_pool_release(&listing->strings);
}

static bool has_entry(const char *directory, const char *name)
{
	AUTO_FREE char *path = NULL;
	AUTO(perun_error) *error = format_string(&path, "%s/%s", directory, name);
	return !error && !access(path, F_OK);
}

/* Our own store may lie in it too, and git's directory has objects as well. */
bool is_upstream_directory(const char *path)
{
	struct span name = span_of(path);
	while (span_drop_suffix(&name, "/"))
		;
	if (has_entry(path, "local.yml") || span_is(span_basename(name), ".perun"))
		return has_entry(path, "objects") || has_entry(path, "jobs");
	return has_entry(path, "objects") && has_entry(path, "jobs");
}

struct scan {
	struct upstream_listing *listing;
	const char *objects;
	struct string_pool found; /* the paths of profile objects */
};

static void scan_release(struct scan *scan)
{
	string_pool_release(&scan->found);
}

typedef struct perun_error *file_visitor(struct scan *scan, const char *path, struct span name,
					 const struct stat *status);

static struct perun_error *visit_file(struct scan *scan, const char *directory, const char *name,
				      file_visitor *visit)
{
	AUTO_FREE char *path = NULL;
	struct stat status;
	TRY(format_string(&path, "%s/%s", directory, name));
	if (stat(path, &status))
		return fail("%s: %m", path);
	return visit(scan, path, span_of(name), &status);
}

/* In the order of their names, so that every import of a directory gives the same. */
static struct perun_error *each_file(struct scan *scan, const char *directory, file_visitor *visit)
{
	struct dirent **names;
	int count = scandir(directory, &names, NULL, versionsort);
	if (count < 0)
		return errno == ENOENT ? NULL : fail("%s: %m", directory);
	struct perun_error *error = NULL;
	for (int i = 0; i < count; i++) {
		if (!error && names[i]->d_name[0] != '.')
			error = visit_file(scan, directory, names[i]->d_name, visit);
		free(names[i]);
	}
	free(names);
	return error;
}

/* Indexes and profiles share one space of names. An index is named after its commit. */
static struct perun_error *read_object(struct scan *scan, const char *path, struct span name)
{
	AUTO_CLOSE int fd = open_regular(path);
	char magic[sizeof(UPSTREAM_INDEX_MAGIC)] = "";
	uint32_t id;
	if (fd < 0 || pread(fd, magic, sizeof(magic) - 1, 0) < 0)
		return fail("%m");
	if (strcmp(magic, UPSTREAM_INDEX_MAGIC) != 0)
		return string_id(&scan->found, span_of(path), &id);
	SCOPED_VEC byte_vec index = { 0 };
	AUTO_FREE char *commit = NULL;
	TRY(read_all(fd, &index));
	TRY(format_string(&commit, "%.2s%s", path + strlen(scan->objects) + 1, name.at));
	return upstream_read_index((struct span){ index.at, index.count }, scan->objects, commit,
				   scan->listing);
}

static struct perun_error *visit_object(struct scan *scan, const char *path, struct span name,
					const struct stat *status)
{
	if (span_ends(name, ".changes"))
		scan->listing->verdict_files += status->st_size > 0;
	else if (S_ISREG(status->st_mode) && (name.length == 38 || name.length == 62) &&
		 span_consists_of(name, HEX))
		return error_wrap(read_object(scan, path, name), "%s", path);
	else
		scan->listing->other_files++;
	return NULL;
}

static struct perun_error *visit_bucket(struct scan *scan, const char *path, struct span name,
					const struct stat *status)
{
	if (S_ISDIR(status->st_mode) && name.length == 2 && span_consists_of(name, HEX))
		return each_file(scan, path, visit_object);
	scan->listing->other_files++;
	return NULL;
}

static struct perun_error *visit_job(struct scan *scan, const char *path, struct span name,
				     const struct stat *status)
{
	struct upstream_listing *listing = scan->listing;
	if (!S_ISREG(status->st_mode) || !span_ends(name, ".perf")) {
		listing->other_files++;
		return NULL;
	}
	struct upstream_entry entry = { .commit = "", .date = status->st_mtime };
	TRY(string_keep(&listing->strings, span_of(path), &entry.path));
	TRY(string_keep(&listing->strings, name, &entry.name));
	return vec_push(&listing->entries, entry);
}

/* Upstream's "rm" leaves objects behind, so only indexes say what counts. */
static struct perun_error *match_objects(const struct scan *scan)
{
	struct upstream_listing *listing = scan->listing;
	SCOPED(string_pool) listed = { 0 };
	size_t kept = 0;
	vec_for_each(entry, &listing->entries) {
		uint32_t id;
		if (!string_is_known(&scan->found, span_of(entry->path)))
			continue;
		TRY(string_id(&listed, span_of(entry->path), &id));
		listing->entries.at[kept++] = *entry;
	}
	listing->missing_objects = listing->entries.count - kept;
	listing->unlisted_objects = scan->found.strings.count - listed.strings.count;
	listing->entries.count = kept;
	return NULL;
}

struct perun_error *upstream_list(const char *directory, struct upstream_listing *ret)
{
	SCOPED(scan) scan = { .listing = ret };
	const char *jobs;
	const char *slash = span_ends(span_of(directory), "/") ? "" : "/";
	TRY(string_format(&ret->strings, &scan.objects, "%s%sobjects", directory, slash));
	TRY(string_format(&ret->strings, &jobs, "%s%sjobs", directory, slash));
	TRY(each_file(&scan, scan.objects, visit_bucket));
	TRY(match_objects(&scan));
	return each_file(&scan, jobs, visit_job);
}

static struct perun_error *read_entry(const struct upstream_entry *entry, struct progress *progress,
				      const struct run_sink *sink)
{
	AUTO(input) *input = NULL;
	TRY(input_open(entry->path, progress, &input));
	if (*entry->commit)
		return upstream_read_object(&input, sink);
	TRY(input_decompress(&input));
	TRY(input_decode_text(&input));
	return upstream_read_json(input, sink);
}

struct perun_error *upstream_read_entry(const struct upstream_entry *entry,
					struct progress *progress, const struct run_sink *sink)
{
	return error_wrap(read_entry(entry, progress, sink), "%s", entry->path);
}
