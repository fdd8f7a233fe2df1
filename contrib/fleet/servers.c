#include "contrib/fleet/servers.h"

#include "base/decode.h"

/* A '/' in a password would make the user's name the host. */
static bool is_address(struct span word)
{
	if (!span_drop_prefix(&word, "http://") && !span_drop_prefix(&word, "https://"))
		return false;
	const char *path = memchr(word.at, '/', word.length);
	return !memchr(word.at, '\0', word.length) && !memchr(word.at, '?', word.length) &&
	       !memchr(word.at, '#', word.length) &&
	       !(path && memchr(path, '@', (size_t)(word.at + word.length - path)));
}

struct perun_error *read_servers(struct input **input, struct string_pool *ret)
{
	TRY(input_decode_text(input));
	for (struct span line;;) {
		TRY(input_line(*input, &line));
		if (!line.at)
			return NULL;
		line = without_marks(line);
		for (struct span word; (word = span_next_word(&line)).length && *word.at != '#';) {
			uint32_t id;
			if (!is_address(word))
				return fail(
					"line %" PRIu64
					": write an address like https://USER:PASSWORD@HOST:PORT, with %%XX for special signs in the password",
					(*input)->line);
			TRY(string_id(ret, word, &id));
		}
	}
}

static const char *setting(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

struct perun_error *find_servers(struct string_pool *ret)
{
	const char *urls = setting("PERUN_FLEET_URL"), *path = setting("PERUN_FLEET_FILE"),
		   *home = setting("XDG_CONFIG_HOME");
	AUTO_FREE char *own = NULL;
	AUTO(input) *input = NULL;
	if (home || setting("HOME"))
		TRY(format_string(&own, home ? "%s/perun/fleet" : "%s/.config/perun/fleet",
				  home ? home : setting("HOME")));
	path = path ? path : own && !access(own, F_OK) ? own : NULL;
	/* Someone may have put an address where the file's name belongs. */
	const char *origin = urls ? "$PERUN_FLEET_URL" : path == own ? path : "$PERUN_FLEET_FILE";
	if (urls || path) {
		TRY(error_wrap(urls ? input_from_memory(origin, urls, strlen(urls), &input)
				    : input_open(path, NULL, &input),
			       "%s", origin));
		TRY(error_wrap(read_servers(&input, ret), "%s", origin));
	}
	return ret->strings.count
		       ? NULL
		       : fail("no fleet is named; put its address into $PERUN_FLEET_URL or ~/.config/perun/fleet");
}
