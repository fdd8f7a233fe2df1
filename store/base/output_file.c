#include "base/output_file.h"

#include <errno.h>
#include <sys/stat.h>

static struct perun_error *cannot_write(const struct output_file *file)
{
	return fail("cannot write '%s': %m", file->path);
}

struct perun_error *output_file_open(struct output_file *file, const char *path)
{
	*file = (struct output_file){ .path = path };
	struct stat status;
	bool exists = !lstat(path, &status);
	if (!exists || (S_ISREG(status.st_mode) && !access(path, W_OK))) {
		TRY(format_string(&file->draft, "%s.%d.tmp", path, getpid()));
		file->stream = fopen(file->draft, "wxe");
		if (!file->stream) {
			bool lacks_room = errno == ENOSPC || errno == EDQUOT || errno == ENOMEM;
			free(TAKE(file->draft));
			/* Writing in place would then cost the old content, and fail too. */
			if (lacks_room)
				return cannot_write(file);
		} else if (exists) {
			fchmod(fileno(file->stream), status.st_mode & 0777);
		}
	}
	if (!file->stream)
		file->stream = fopen(path, "we");
	return file->stream ? NULL : cannot_write(file);
}

struct perun_error *output_file_commit(struct output_file *file)
{
	if (fflush(file->stream) || ferror(file->stream) || fclose(TAKE(file->stream)) ||
	    (file->draft && rename(file->draft, file->path)))
		return cannot_write(file);
	free(TAKE(file->draft));
	return NULL;
}

void output_file_release(struct output_file *file)
{
	if (file->stream)
		fclose(file->stream);
	if (file->draft)
		unlink(file->draft);
	free(file->draft);
}
