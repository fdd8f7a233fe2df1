#include "cli/properties.h"

#include "cli/console.h"

/* Outside a repository, only the current directory counts. */
struct perun_error *find_project_file(const char *name, char **ret)
{
	if (!access(name, F_OK))
		return format_string(ret, "%s", name);
	AUTO_FREE char *directory = getcwd(NULL, 0);
	if (!directory)
		TRY(error_if_starved());
	AUTO_FREE char *nearest = NULL;
	for (char *end = directory ? strchr(directory, '\0') : NULL; end;
	     end = strrchr(directory, '/')) {
		*end = '\0';
		AUTO_FREE char *file = NULL;
		AUTO_FREE char *git = NULL;
		TRY(format_string(&file, "%s/%s", directory, name));
		TRY(format_string(&git, "%s/.git", directory));
		if (!nearest && !access(file, F_OK))
			nearest = TAKE(file);
		if (!access(git, F_OK)) {
			*ret = TAKE(nearest);
			break;
		}
	}
	return NULL;
}

static struct perun_error *read_file(struct properties *properties, const char *path)
{
	AUTO(input) *input = NULL;
	TRY(error_wrap(input_open(path, NULL, &input), "%s", path));
	return properties_read(properties, &input);
}

struct perun_error *load_properties(struct properties *properties, const pattern_vec *files,
				    bool or_project)
{
	AUTO_FREE char *found = NULL;
	if (or_project && !files->count)
		TRY(find_project_file(PROPERTIES_NAME, &found));
	vec_for_each(path, files)
		TRY(read_file(properties, *path));
	return found ? read_file(properties, found) : NULL;
}

void say_property_warnings(const struct verification *verification)
{
	vec_for_each(check, &verification->checks) {
		const char *label = check->property->label;
		vec_for_each(warning, &check->finding.warnings)
			say("warning: %s%s%s", label ? label : "", label ? ": " : "", *warning);
	}
}

int status_of_outcome(enum outcome outcome)
{
	return outcome == OUTCOME_PASS	 ? EXIT_FINE
	       : outcome == OUTCOME_FAIL ? EXIT_FINDING
					 : EXIT_INCONCLUSIVE;
}
