// Allocations and errors with known answers. The argument chooses what else happens.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

static void spin()
{
	long rounds = getenv("SPIN") ? 100000000 : 0;
	for (volatile long i = 0; i < rounds; i = i + 1)
		;
}

static void hold(size_t size)
{
	spin();
	free(kept = malloc(size));
}

namespace pool
{
template <typename T> T leak(T count)
{
	spin();
	kept = new char[count];
	kept = nullptr;
	return count;
}
} // namespace pool

static void overrun()
{
	char *block = static_cast<char *>(malloc(8));
	for (int i = 0; i < 5; i++)
		block[8] = 1;
	free(block);
}

int main(int count, char **words)
{
	const char *mode = count > 1 ? words[1] : "";
	if (!strcmp(mode, "child")) {
		hold(3000000);
		return 0;
	}
	hold(1000000);
	pool::leak(4000);
	if (!strcmp(mode, "overrun"))
		overrun();
	if (!strcmp(mode, "crash"))
		abort();
	if (!strcmp(mode, "spawn") || !strcmp(mode, "fork")) {
		pid_t child = fork();
		if (!child && !strcmp(mode, "spawn"))
			execl(words[0], words[0], "child", nullptr);
		if (child)
			wait(nullptr);
	}
	if (!strcmp(mode, "talk")) {
		puts("out");
		fputs("err\n", stderr);
		return 7;
	}
	return 0;
}
