#include "base/git_history.h"

#include <dlfcn.h>
#include <errno.h>
#include <git2.h>

#include "base/files.h"
#include "base/git.h"

struct perun_error *repository_resolve(struct repository *git, const char *revision,
				       struct commit_id *ret)
{
	if (!git)
		return fail("revision '%s' needs a git repository, and this directory is in none",
			    revision);
	TRY(repository_find(git, revision, ret));
	if (*ret->hex)
		return NULL;
	AUTO_FREE char *directory = NULL, *boundary = NULL;
	TRY(git_common_directory(&directory));
	TRY(format_string(&boundary, "%s/shallow", directory ? directory : ""));
	return fail("unknown revision '%s'; %s", revision,
		    directory && !access(boundary, F_OK)
			    ? "this clone is shallow, so try 'git fetch --unshallow'"
			    : "check its spelling, or fetch it");
}

/* Linking them would add the start of libgit2 and its TLS libraries to every command. */
#define FUNCTIONS(X)                       \
	X(diff_free)                       \
	X(diff_get_delta)                  \
	X(diff_num_deltas)                 \
	X(diff_tree_to_tree)               \
	X(diff_tree_to_workdir_with_index) \
	X(error_last)                      \
	X(libgit2_init)                    \
	X(libgit2_opts)                    \
	X(libgit2_shutdown)                \
	X(object_free)                     \
	X(object_id)                       \
	X(object_peel)                     \
	X(odb_free)                        \
	X(odb_object_data)                 \
	X(odb_object_free)                 \
	X(odb_object_size)                 \
	X(odb_read)                        \
	X(oid_fromstr)                     \
	X(oid_tostr)                       \
	X(repository_free)                 \
	X(repository_odb)                  \
	X(repository_open_ext)             \
	X(repository_workdir)              \
	X(revparse_single)

struct repository {
#define DECLARE(name) __typeof__(git_##name) *(name);
	FUNCTIONS(DECLARE)
#undef DECLARE
	bool started;
	git_repository *handle;
	git_odb *objects;
	git_odb_object *commit; /* the one that was read last */
};

static struct perun_error *git_failure(const struct repository *git)
{
	const git_error *error = git->error_last();
	if (errno == ENOMEM || (error && error->klass == GIT_ERROR_NOMEMORY))
		return &out_of_memory;
	return fail("cannot read the git repository: %s",
		    error ? error->message : "no cause given");
}

static struct perun_error *load(struct repository *git)
{
	void *library = dlopen("libgit2.so." LIBGIT2_SOVERSION, RTLD_LAZY);
	bool whole = library;
#define FIND(name) whole = whole && (git->name = dlsym(library, "git_" #name));
	FUNCTIONS(FIND)
#undef FIND
	if (!whole)
		return fail("git's history needs libgit2 (%s); install libgit2-" LIBGIT2_SOVERSION,
			    dlerror());
	if (git->libgit2_init() < 0)
		return git_failure(git);
	git->started = true;
	/* Each object is read once, and like git we trust it to match its name. */
	git->libgit2_opts(GIT_OPT_ENABLE_CACHING, 0);
	git->libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
	return NULL;
}

struct perun_error *repository_open(struct repository **ret)
{
	AUTO_FREE char *directory = NULL;
	TRY(git_common_directory(&directory));
	if (!directory)
		return NULL;
	AUTO(repository) *git = NULL;
	TRY(ALLOCATE(git, 1));
	TRY(load(git));
	int status =
		git->repository_open_ext(&git->handle, NULL, GIT_REPOSITORY_OPEN_FROM_ENV, NULL);
	if (status == GIT_ENOTFOUND)
		return NULL;
	if (status || git->repository_odb(&git->objects, git->handle))
		return git_failure(git);
	*ret = TAKE(git);
	return NULL;
}

void repository_close(struct repository *git)
{
	if (git && git->started) {
		git->odb_object_free(git->commit);
		git->odb_free(git->objects);
		git->repository_free(git->handle);
		git->libgit2_shutdown();
	}
	free(git);
}

static int find_object(struct repository *git, const char *revision, git_object_t type,
		       git_object **ret)
{
	git_object *named = NULL;
	int status = git->revparse_single(&named, git->handle, revision);
	if (!status)
		status = git->object_peel(ret, named, type);
	git->object_free(named);
	return status;
}

struct perun_error *repository_find(struct repository *git, const char *revision,
				    struct commit_id *ret)
{
	git_object *commit = NULL;
	/* libgit2 1.5 does not know that "@" is short for HEAD. */
	AUTO_FREE char *spelled = NULL;
	bool is_head = *revision == '@' && strchr("~^", revision[1]);
	TRY(format_string(&spelled, "%s%s", is_head ? "HEAD" : "", revision + is_head));
	errno = 0;
	int status = find_object(git, spelled, GIT_OBJECT_COMMIT, &commit);
	*ret = (struct commit_id){ 0 };
	if (status == GIT_EAMBIGUOUS && strlen(revision) >= GIT_OID_MINPREFIXLEN)
		return fail("revision '%s' is ambiguous; give more of its digits", revision);
	if (status)
		TRY(error_if_starved());
	else
		git->oid_tostr(ret->hex, sizeof(ret->hex), git->object_id(commit));
	git->object_free(commit);
	return NULL;
}

static struct span text_of(const struct repository *git, git_odb_object *object)
{
	return object ? (struct span){ git->odb_object_data(object), git->odb_object_size(object) }
		      : span_of("");
}

/* The raw object is read, as libgit2 would also parse and copy the names and the message. */
struct perun_error *repository_read_commit(struct repository *git, const struct commit_id *id,
					   struct commit *ret)
{
	git_oid oid;
	bool is_id = !git->oid_fromstr(&oid, id->hex);
	*ret = (struct commit){ .subject = span_of("") };
	git->odb_object_free(TAKE(git->commit));
	int status = is_id ? git->odb_read(&git->commit, git->objects, &oid) : GIT_ENOTFOUND;
	if (status)
		return status == GIT_ENOTFOUND ? NULL : git_failure(git);
	struct span text = text_of(git, git->commit);
	for (struct span line; (line = span_next_line(&text)).length;)
		if (!*ret->first_parent.hex && span_drop_prefix(&line, "parent "))
			memcpy(ret->first_parent.hex, line.at,
			       MIN(line.length, sizeof(id->hex) - 1));
	ret->subject = span_next_line(&text);
	return NULL;
}

static int read_file(struct repository *git, const git_diff_file *file, git_odb_object **ret)
{
	bool is_file =
		file->mode == GIT_FILEMODE_BLOB || file->mode == GIT_FILEMODE_BLOB_EXECUTABLE;
	return is_file ? git->odb_read(ret, git->objects, &file->id) : 0;
}

static struct perun_error *read_work_file(struct repository *git, const git_diff_delta *delta,
					  byte_vec *text)
{
	AUTO_FREE char *path = NULL;
	TRY(format_string(&path, "%s/%s", git->repository_workdir(git->handle),
			  delta->new_file.path));
	AUTO_CLOSE int fd = open_regular(path);
	return fd < 0 ? NULL : read_all(fd, text);
}

static struct perun_error *visit_change(struct repository *git, const git_diff_delta *delta,
					bool in_work_tree, const struct change_visitor *visitor)
{
	if (!visitor->wants(delta->new_file.path))
		return NULL;
	SCOPED_VEC byte_vec work = { 0 };
	if (in_work_tree)
		TRY(read_work_file(git, delta, &work));
	git_odb_object *old = NULL, *new = NULL;
	struct perun_error *error =
		read_file(git, &delta->old_file, &old) ||
				(!in_work_tree && read_file(git, &delta->new_file, &new))
			? git_failure(git)
			: visitor->visit(visitor->context, delta->new_file.path, text_of(git, old),
					 work.count ? (struct span){ work.at, work.count }
						    : text_of(git, new));
	git->odb_object_free(old);
	git->odb_object_free(new);
	return error;
}

struct perun_error *repository_each_change(struct repository *git, const struct commit_id *base,
					   const struct commit_id *target,
					   const struct change_visitor *visitor)
{
	git_object *old = NULL, *new = NULL;
	git_diff *diff = NULL;
	struct perun_error *error = NULL;
	if (find_object(git, base->hex, GIT_OBJECT_TREE, &old) ||
	    (target && find_object(git, target->hex, GIT_OBJECT_TREE, &new)) ||
	    (target ? git->diff_tree_to_tree(&diff, git->handle, (git_tree *)old, (git_tree *)new,
					     NULL)
		    : git->diff_tree_to_workdir_with_index(&diff, git->handle, (git_tree *)old,
							   NULL)))
		error = git_failure(git);
	for (size_t i = 0; !error && i < git->diff_num_deltas(diff); i++)
		error = visit_change(git, git->diff_get_delta(diff, i), !target, visitor);
	git->diff_free(diff);
	git->object_free(old);
	git->object_free(new);
	return error;
}
