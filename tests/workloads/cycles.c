/* Known counts of calls, through mutual recursion and in a second thread. */
#include <pthread.h>
#include <stdlib.h>

static volatile long sum;

static void leaf(long count)
{
	while (count--)
		sum++;
}

static void odd(int depth);

static void even(int depth)
{
	leaf(100);
	if (depth)
		odd(depth - 1);
}

static void odd(int depth)
{
	leaf(200);
	if (depth)
		even(depth - 1);
}

static void *worker(void *argument)
{
	leaf(5000);
	return argument;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	if (argc != 2 || pthread_create(&thread, NULL, worker, NULL) || pthread_join(thread, NULL))
		return 1;
	even(9);
	leaf(strtol(argv[1], NULL, 10));
	return 0;
}
