#include "symbols/locate.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>
#include <zlib.h>

#define SECOND INT64_C(1000000000)

struct perun_error *build_id_cache_path(const struct build_id *id, const char *file, char **ret)
{
	const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	struct build_id_text text = build_id_format(id);
	return format_string(ret, "%s%s/.build-id/%.2s/%s%s",
			     chosen ? chosen
			     : home ? home
				    : "",
			     chosen ? "" : "/.debug", text.hex, text.hex + 2, file);
}

PRINTF(2, 3) static bool open_path(struct elf_file *ret, const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	return length < PATH_MAX && elf_file_open(path, ret);
}

static bool is_after(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* Linkers write a new file, which may get the old inode's number but not its generation. */
static bool is_other_inode(const struct binary_identity *ran, const struct elf_file *file)
{
	if (!ran->inode || ran->device != file->status.st_dev)
		return false;
	return ran->inode != file->status.st_ino ||
	       (ran->inode_generation && file->inode_generation &&
		ran->inode_generation != file->inode_generation);
}

static bool changed_after(const struct elf_file *file, struct timespec time)
{
	return time.tv_sec && is_after(file->status.st_mtim, time) &&
	       is_after(file->status.st_ctim, time);
}

/* A reboot or a suspend since then makes this too late, which only hides a change. */
static struct timespec wall_time(uint64_t since_boot)
{
	struct timespec wall, uptime;
	if (!since_boot || since_boot > INT64_MAX / 2 || clock_gettime(CLOCK_REALTIME, &wall) ||
	    clock_gettime(CLOCK_MONOTONIC, &uptime))
		return (struct timespec){ 0 };
	int64_t time = (wall.tv_sec - uptime.tv_sec) * SECOND + wall.tv_nsec - uptime.tv_nsec +
		       (int64_t)since_boot;
	return (struct timespec){ time / SECOND, time % SECOND };
}

/* Whether @file, found at the very path that was mapped, is what ran. */
static enum symbol_problem judge_in_place(const struct recording_origin *origin,
					  struct binary *binary, const struct elf_file *file)
{
	if (binary->id.size && !build_id_equal(&binary->id, &file->id))
		return PROBLEM_REBUILT;
	if (binary->identity.id.size)
		return NO_PROBLEM;
	bool replaced = origin->same_machine && is_other_inode(&binary->identity, file);
	/* An id that perf read at the end is the wrong one, if the file was replaced by then. */
	if (binary->id.size)
		return replaced && origin->start.tv_sec &&
				       is_after(file->status.st_ctim, origin->start) &&
				       !is_after(file->status.st_ctim, origin->end)
			       ? PROBLEM_REBUILT
			       : NO_PROBLEM;
	if (!origin->same_machine)
		return PROBLEM_UNVERIFIED;
	/* A copied or piped recording has no date, so also go by perf's clock, which may drift. */
	uint64_t mapped = binary->first_mapped, drift = mapped ? mapped / 2000 + SECOND / 10 : 0;
	bool overwritten =
		changed_after(file, origin->end) || changed_after(file, wall_time(mapped + drift));
	binary->may_be_rebuilt =
		!replaced && !overwritten && changed_after(file, wall_time(mapped));
	return replaced || overwritten ? PROBLEM_REBUILT : NO_PROBLEM;
}

/* Keep the copy that was just opened as binary->code, unless its build id speaks against it. */
static bool accept_copy(struct binary *binary)
{
	if (!binary->id.size || build_id_equal(&binary->id, &binary->code.id)) {
		binary->problem = NO_PROBLEM;
		return true;
	}
	elf_file_release(&binary->code);
	binary->problem = PROBLEM_REBUILT;
	return false;
}

static struct perun_error *open_cached(struct binary *binary)
{
	/* Early versions of perf link to the file itself. */
	const char *const names[] = { binary->identity.kind == BINARY_VDSO ? "/vdso" : "/elf", "" };
	for (size_t i = 0; binary->id.size && binary->problem && i < COUNT_OF(names); i++) {
		AUTO_FREE char *path = NULL;
		TRY(build_id_cache_path(&binary->id, names[i], &path));
		if (elf_file_open(path, &binary->code))
			accept_copy(binary);
	}
	return NULL;
}

static struct perun_error *locate_vdso(const struct binary_set *set, struct binary *binary)
{
	bool is_ours = set->origin.same_machine && set->origin.same_kernel &&
		       !strcmp(binary->identity.path, "[vdso]");
	if ((binary->id.size || is_ours) && elf_file_open_vdso(&binary->code))
		accept_copy(binary);
	TRY(open_cached(binary));
	if (binary->problem)
		binary->problem = strcmp(binary->identity.path, "[vdso]") ? PROBLEM_VDSO_NARROW
									  : PROBLEM_VDSO_OTHER;
	return NULL;
}

struct perun_error *locate_code(const struct binary_set *set, struct binary *binary)
{
	binary->problem = PROBLEM_MISSING;
	if (binary->identity.kind == BINARY_VDSO)
		return locate_vdso(set, binary);

	struct span path = span_of(binary->identity.path);
	bool deleted = span_drop_suffix(&path, " (deleted)");
	struct span name = span_basename(path);
	const char *symfs = set->paths.symfs;
	if (symfs && open_path(&binary->code, "%s/%.*s", symfs, (int)path.length, path.at) &&
	    accept_copy(binary))
		return NULL;
	if (symfs && open_path(&binary->code, "%s/%.*s", symfs, (int)name.length, name.at) &&
	    accept_copy(binary))
		return NULL;

	if (*path.at == '/' && open_path(&binary->code, "%.*s", (int)path.length, path.at)) {
		binary->problem = deleted && !binary->identity.id.size
					  ? PROBLEM_REBUILT
					  : judge_in_place(&set->origin, binary, &binary->code);
		if (!binary->problem)
			return NULL;
		/* If the file has the stated id and is still wrong, so is the cache's copy. */
		bool id_is_wrong = build_id_equal(&binary->id, &binary->code.id);
		elf_file_release(&binary->code);
		if (id_is_wrong) {
			binary->id = (struct build_id){ 0 };
			return NULL;
		}
	}
	return open_cached(binary);
}

static bool accept_debug(struct binary *binary, uint32_t link_checksum)
{
	size_t size;
	const char *bytes = elf_rawfile(binary->debug.elf, &size);
	if (binary->code.id.size ? build_id_equal(&binary->code.id, &binary->debug.id)
				 : bytes && crc32_z(0, (const Bytef *)bytes, size) == link_checksum)
		return true;
	elf_file_release(&binary->debug);
	return false;
}

static bool find_debug_under(const char *root, struct binary *binary)
{
	struct elf_file *debug = &binary->debug;
	struct build_id_text id = build_id_format(&binary->code.id);
	if (*id.hex &&
	    open_path(debug, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", root, id.hex,
		      id.hex + 2) &&
	    accept_debug(binary, 0)) {
		binary->debug_is_packaged = !*root;
		return true;
	}

	GElf_Word checksum = 0;
	const char *path = binary->identity.path, *name = span_basename(span_of(path)).at;
	const char *link = dwelf_elf_gnu_debuglink(binary->code.elf, &checksum);
	static const char *const around[][2] = { { "", "" },
						 { "", ".debug/" },
						 { "/usr/lib/debug", "" } };
	for (size_t i = link ? 0 : 2; i < COUNT_OF(around); i++)
		if (open_path(debug, "%s%s%.*s%s%s", root, around[i][0], (int)(name - path), path,
			      around[i][1], link ? link : name) &&
		    accept_debug(binary, checksum))
			return true;
	return *root && link && open_path(debug, "%s/%s", root, link) &&
	       accept_debug(binary, checksum);
}

struct perun_error *locate_debug(const struct binary_set *set, struct binary *binary)
{
	if ((set->paths.symfs && find_debug_under(set->paths.symfs, binary)) ||
	    find_debug_under("", binary))
		return NULL;
	/* The cache's "elf" is from before the file was stripped, if that came later. */
	static const char *const names[] = { "/debug", "/elf" };
	for (size_t i = 0; binary->code.id.size && i < COUNT_OF(names); i++) {
		AUTO_FREE char *path = NULL;
		GElf_Shdr ignored;
		TRY(build_id_cache_path(&binary->code.id, names[i], &path));
		if (elf_file_open(path, &binary->debug) && accept_debug(binary, 0) &&
		    elf_file_section(&binary->debug, ".symtab", &ignored))
			return NULL;
		elf_file_release(&binary->debug);
	}
	elf_file_open_mini_debug(&binary->code, &binary->debug);
	return NULL;
}
