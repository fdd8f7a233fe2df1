/* Threads, a rename, a fork and an exec, in turn. Usage: family PROGRAM-TO-EXEC */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

SEPARATE void before_rename(void)
{
	burn(30);
}

SEPARATE void after_rename(void)
{
	burn(30);
}

SEPARATE void in_child(void)
{
	burn(30);
}

SEPARATE void in_parent(void)
{
	burn(30);
}

static void *worker(void *unused)
{
	prctl(PR_SET_NAME, "early bird");
	before_rename();
	prctl(PR_SET_NAME, "night owl");
	after_rename();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	if (argc != 2 || pthread_create(&thread, NULL, worker, NULL) || pthread_join(thread, NULL))
		return 1;
	if (!fork()) {
		in_child();
		execv(argv[1], argv + 1);
		_exit(1);
	}
	int status = 1;
	wait(&status);
	in_parent();
	return status != 0;
}
