#include "symbols/jit.h"

#include <fcntl.h>

#include "base/decode.h"
#include "base/sort.h"

enum {
	MOST_DUMPS = 16
};

void jit_free(struct jit *jit)
{
	if (!jit)
		return;
	vec_release(&jit->placements);
	vec_release(&jit->dump_paths);
	vec_release(&jit->lines);
	vec_release(&jit->bodies);
	vec_release(&jit->bytes);
	string_pool_release(&jit->strings);
	free(jit);
}

struct perun_error *jit_binary(struct binary_set *set, int32_t pid, struct binary **ret)
{
	struct binary_identity identity = { .kind = BINARY_JIT, .inode = (uint32_t)pid };
	TRY(binary_set_add(set, span_of("[jit]"), identity, ret));
	return (*ret)->jit ? NULL : ALLOCATE((*ret)->jit, 1);
}

struct perun_error *jit_notice_file(struct binary_set *set, int32_t pid, struct span path)
{
	if (!span_starts(span_basename(path), "jit-") || !span_ends(path, ".dump"))
		return NULL;
	struct binary *binary = NULL;
	TRY(jit_binary(set, pid, &binary));
	struct jit *jit = binary->jit;
	const char *kept;
	jit->loaded = false;
	TRY(string_keep(&jit->strings, path, &kept));
	vec_for_each(known, &jit->dump_paths)
		if (*known == kept)
			return NULL;
	/* A runtime and its libraries may each write one. */
	if (jit->dump_paths.count == MOST_DUMPS)
		memmove(jit->dump_paths.at, jit->dump_paths.at + 1,
			--jit->dump_paths.count * sizeof(kept));
	return vec_push(&jit->dump_paths, kept);
}

struct perun_error *jit_place(struct jit *jit, struct jit_placement placement)
{
	placement.order = (uint32_t)jit->placements.count;
	return placement.end > placement.start ? vec_push(&jit->placements, placement) : NULL;
}

/* Pids recur, so a file that was made after the recording is another process's. */
static bool can_be_ours(const struct recording_origin *origin, const char *path, bool is_copy)
{
	struct statx status;
	if (statx(AT_FDCWD, path, 0, STATX_TYPE | STATX_BTIME, &status) ||
	    !S_ISREG(status.stx_mode))
		return false;
	return is_copy ||
	       (origin->same_machine && (!(status.stx_mask & STATX_BTIME) || !origin->end.tv_sec ||
					 status.stx_btime.tv_sec <= origin->end.tv_sec));
}

/* Leaves *@ret NULL if the file is neither under --symfs nor at @path. */
static struct perun_error *find_file(const struct binary_set *set, const char *path, char **ret)
{
	const char *const tails[] = { path, span_basename(span_of(path)).at };
	for (size_t i = 0; set->paths.symfs && i < COUNT_OF(tails); i++) {
		TRY(format_string(ret, "%s/%s", set->paths.symfs, tails[i]));
		if (can_be_ours(&set->origin, *ret, true))
			return NULL;
		free(TAKE(*ret));
	}
	return can_be_ours(&set->origin, path, false) ? format_string(ret, "%s", path) : NULL;
}

static struct perun_error *read_file(const struct binary_set *set, struct binary *binary,
				     const char *path, bool is_dump)
{
	AUTO(input) *input = NULL;
	TRY(input_open(path, NULL, &input));
	if (is_dump)
		return jitdump_read(input, binary, set->origin.monotonic_clock);
	TRY(input_decode_text(&input));
	return perf_map_read(input, binary);
}

/* A file that is damaged costs only the code that it no longer names. */
static struct perun_error *load_file(const struct binary_set *set, struct binary *binary,
				     const char *wanted, bool is_dump)
{
	struct jit *jit = binary->jit;
	AUTO_FREE char *path = NULL;
	TRY(find_file(set, wanted, &path));
	if (!path)
		return is_dump && jit->dump_paths.count ? string_format(&jit->strings, &jit->damage,
									"%s: it is gone", wanted)
							: NULL;
	AUTO(perun_error) *error = read_file(set, binary, path, is_dump);
	if (!error || error == &out_of_memory)
		return TAKE(error);
	return string_format(&jit->strings, &jit->damage, "%s: %s", path, error->message);
}

static uint64_t start_key(const void *placement)
{
	return ((const struct jit_placement *)placement)->start;
}

static struct perun_error *load(const struct binary_set *set, struct binary *binary)
{
	struct jit *jit = binary->jit;
	jit->loaded = true;
	jit->placements.count = 0;
	AUTO_FREE char *map = NULL;
	AUTO_FREE char *dump = NULL;
	TRY(format_string(&map, "/tmp/perf-%" PRIu64 ".map", binary->identity.inode));
	TRY(format_string(&dump, "jit-%" PRIu64 ".dump", binary->identity.inode));
	TRY(load_file(set, binary, map, false));
	vec_for_each(path, &jit->dump_paths)
		TRY(load_file(set, binary, *path, true));
	/* Inside perf, mappings are not seen; then try where most runtimes write. */
	if (!jit->dump_paths.count && set->origin.mappings_unseen)
		TRY(load_file(set, binary, dump, true));

	TRY(vec_sort_by_key(&jit->placements, start_key));
	uint64_t reach = 0;
	vec_for_each(placement, &jit->placements)
		placement->reach = reach = MAX(reach, placement->end);
	return NULL;
}

static const char *name_of(const struct binary *binary, const struct jit_placement *placement)
{
	return symbol_table_find(&binary->table, placement->offset)->name;
}

struct perun_error *jit_find(struct binary_set *set, struct binary *binary, uint64_t address,
			     uint64_t time, uint64_t *ret)
{
	struct jit *jit = binary->jit;
	if (!jit->loaded)
		TRY(load(set, binary));
	const struct jit_placement *best = NULL, *rival = NULL;
	for (size_t i = vec_upper_bound(&jit->placements, start, address);
	     i-- && jit->placements.at[i].reach > address;) {
		const struct jit_placement *placement = &jit->placements.at[i];
		if (address >= placement->end || placement->time > time)
			continue;
		rival = best && best->order < placement->order ? best : best ? placement : NULL;
		if (!best || placement->order > best->order)
			best = placement;
	}
	if (rival && !best->time && strcmp(name_of(binary, best), name_of(binary, rival)) != 0)
		jit->ambiguous++;
	*ret = best ? best->offset + address - best->start : 0;
	return NULL;
}

void jit_find_line(const struct binary *binary, uint64_t offset, struct source_line *ret)
{
	size_t after = vec_upper_bound(&binary->jit->lines, offset, offset);
	const struct jit_line *line = after ? &binary->jit->lines.at[after - 1] : NULL;
	if (line && line->file)
		*ret = (struct source_line){ .file = line->file, .line = line->line };
}

const uint8_t *jit_code(const struct binary *binary, const struct symbol *symbol)
{
	const struct jit *jit = binary->jit;
	size_t after = vec_upper_bound(&jit->bodies, offset, symbol->start);
	return after && jit->bodies.at[after - 1].offset == symbol->start
		       ? jit->bytes.at + jit->bodies.at[after - 1].first_byte
		       : NULL;
}

/* "START SIZE NAME", in hex. A runtime that is killed leaves half a line. */
struct perun_error *perf_map_read(struct input *input, struct binary *binary)
{
	uint64_t first_bad = 0, bad = 0;
	for (struct span line = span_of(""); line.at;) {
		TRY(input_line(input, &line));
		if (!line.at || !span_trim(line).length || *line.at == '#')
			continue;
		struct span rest = line, start = span_next_word(&rest),
			    size = span_next_word(&rest);
		struct span name = span_trim(rest);
		struct jit_placement placement = { 0 };
		span_drop_prefix(&start, "0x");
		span_drop_prefix(&size, "0x");
		if (!span_to_hex(start, &placement.start) || !span_to_hex(size, &placement.end) ||
		    placement.end > UINT32_MAX || !name.length ||
		    memchr(name.at, '\0', name.length)) {
			first_bad = bad++ ? first_bad : input->line;
			continue;
		}
		TRY(binary_list_symbol(binary, name, placement.end, &placement.offset));
		placement.end += placement.start;
		TRY(jit_place(binary->jit, placement));
	}
	return bad ? fail("%" PRIu64 " lines, from line %" PRIu64 " on, are not 'START SIZE NAME'",
			  bad, first_bad)
		   : NULL;
}
