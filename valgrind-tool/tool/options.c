#include "tool.h"

/* The caches are the same on every machine, so that counts are too. */
struct options options = {
	.imports = True,
	.checkpoint_seconds = 10,
	.i1 = { 32 << 10, 8, 64 },
	.d1 = { 32 << 10, 8, 64 },
	.ll = { 8 << 20, 16, 64 },
};

static bool is_power_of_two(uint64_t number)
{
	return number && !(number & (number - 1));
}

static void parse_shape(const char *word, const char *text, struct cache_shape *shape)
{
	char *end = NULL;
	shape->size = VG_(strtoull10)(text, &end);
	shape->ways = *end == ',' ? VG_(strtoull10)(end + 1, &end) : 0;
	shape->line = *end == ',' ? VG_(strtoull10)(end + 1, &end) : 0;
	if (*end || !shape->ways || shape->ways > 1024 || !is_power_of_two(shape->line) ||
	    shape->line < 32 || shape->line > 4096 || shape->size >> 32 ||
	    shape->size % (shape->ways * shape->line) ||
	    !is_power_of_two(shape->size / shape->ways / shape->line))
		(void)VG_(fmsg_bad_option)(
			word,
			"give SIZE,WAYS,LINE; the line (32 or more) and the number of sets must be powers of two\n");
	options.caches = True;
}

static void add_word(const char *word, const char *value, const char **list, size_t *count)
{
	if (*count == COUNT_OF(options.labels))
		VG_(fmsg_bad_option)(word, "it can be given at most %d times\n", (int)*count);
	list[(*count)++] = value;
}

Bool parse_option(const HChar *word)
{
	const char *value = NULL;
	if (VG_STR_CLO(word, "--perun-label", value))
		add_word(word, value, options.labels, &options.label_count);
	else if (VG_STR_CLO(word, "--collect-in", value))
		add_word(word, value, options.collect_in, &options.collect_in_count);
	else if (VG_STR_CLO(word, "--I1", value))
		parse_shape(word, value, &options.i1);
	else if (VG_STR_CLO(word, "--D1", value))
		parse_shape(word, value, &options.d1);
	else if (VG_STR_CLO(word, "--LL", value))
		parse_shape(word, value, &options.ll);
	else
		return VG_STR_CLO(word, "--perun-name", options.name) ||
		       VG_STR_CLO(word, "--perun-store", options.store) ||
		       VG_STR_CLO(word, "--perun-part", options.part) ||
		       VG_BOOL_CLO(word, "--perun-import", options.imports) ||
		       VG_STR_CLO(word, "--perun-command", options.importer) ||
		       VG_STR_CLO(word, "--perun-directory", options.directory) ||
		       VG_BINT_CLO(word, "--perun-root", options.root_pid, 1, INT32_MAX) ||
		       VG_BINT_CLO(word, "--checkpoint", options.checkpoint_seconds, 0, 1000000) ||
		       VG_BOOL_CLO(word, "--start-paused", options.starts_paused) ||
		       VG_BOOL_CLO(word, "--cache-sim", options.caches) ||
		       VG_BOOL_CLO(word, "--branch-sim", options.branches) ||
		       VG_BOOL_CLO(word, "--flops", options.flops) ||
		       VG_BOOL_CLO(word, "--loops", options.loops);
	return True;
}

void print_usage(void)
{
	(void)VG_(printf)(
		"    --perun-name=<name>       the profile to add to [the program's name]\n"
		"    --perun-store=<file>      the store [$PERUN_STORE, or the repository's]\n"
		"    --perun-label=<key=value> attach a label; may be repeated\n"
		"    --perun-part=<file>       where counts wait for their import [in $TMPDIR]\n"
		"    --perun-import=no|yes     store the run at the end [yes]\n"
		"    --perun-command=<file>    the perun that imports [the one built with this]\n"
		"    --checkpoint=<seconds>    how often counts are saved; 0 for never [10]\n"
		"    --start-paused=no|yes     count nothing until told to resume [no]\n"
		"    --collect-in=<glob>       count only inside such functions; may be repeated\n"
		"    --cache-sim=no|yes        count misses in a model of the caches [no]\n"
		"    --I1=, --D1=, --LL=<size,ways,line>  [32768,8,64 twice, and 8388608,16,64]\n"
		"    --branch-sim=no|yes       count misses in a model of branch prediction [no]\n"
		"    --flops=no|yes            count floating-point operations [no]\n"
		"    --loops=no|yes            also count the trips of loops [no]\n");
}
