/* launcher WAY PROGRAM [cleared]: runs "PROGRAM a b" through the function WAY. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void replace(const char *way, char **words)
{
	if (!strcmp(way, "execl"))
		execl(*words, *words, "a", "b", NULL);
	else if (!strcmp(way, "execle"))
		execle(*words, *words, "a", "b", NULL, environ);
	else if (!strcmp(way, "execlp"))
		execlp(*words, *words, "a", "b", NULL);
	else if (!strcmp(way, "execv"))
		execv(*words, words);
	else if (!strcmp(way, "execvp"))
		execvp(*words, words);
	else if (!strcmp(way, "fexecve"))
		fexecve(open(*words, O_RDONLY), words, environ);
	else
		execveat(AT_FDCWD, *words, words, environ, 0);
}

int main(int count, char **arguments)
{
	char *way = arguments[1], *words[] = { arguments[2], "a", "b", NULL }, line[4096];
	if (count > 3)
		*environ = NULL;
	snprintf(line, sizeof(line), "%s a b", *words);
	if (!strcmp(way, "system"))
		return system(line) < 0; /* NOLINT(cert-env33-c) */
	if (!strcmp(way, "popen"))
		return pclose(popen(line, "w")) < 0; /* NOLINT(cert-env33-c) */
	if (!strcmp(way, "posix_spawn")) {
		posix_spawn(NULL, *words, NULL, NULL, words, environ);
	} else if (!strcmp(way, "posix_spawnp")) {
		posix_spawnp(NULL, *words, NULL, NULL, words, environ);
	} else if (!fork()) {
		replace(way, words);
		_exit(1);
	}
	wait(NULL);
	return 0;
}
