/* Two threads that take turns, so that how often a cache line changes hands is known. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

enum {
	TURNS = 100
};

#define LINE_OF_ITS_OWN __attribute__((aligned(64)))

static volatile struct {
	long first, second;
} LINE_OF_ITS_OWN neighbours;
static volatile struct {
	long own;
} LINE_OF_ITS_OWN padded[2];
static struct {
	atomic_long count;
} LINE_OF_ITS_OWN common;
static struct {
	pthread_mutex_t mutex;
} LINE_OF_ITS_OWN guard = { PTHREAD_MUTEX_INITIALIZER };
static sem_t turns[2];

static void *take_turns(void *second)
{
	long me = second != NULL;
	for (int turn = 0; turn < TURNS; turn++) {
		sem_wait(&turns[me]);
		if (me)
			neighbours.second = turn; /* second */
		else
			neighbours.first = turn; /* first */
		padded[me].own = turn;
		atomic_fetch_add(&common.count, 1); /* atomic */
		pthread_mutex_lock(&guard.mutex);   /* lock */
		pthread_mutex_unlock(&guard.mutex);
		sem_post(&turns[!me]);
	}
	return NULL;
}

static void fill(volatile char *bytes, int count)
{
	for (int i = 0; i < count; i++)
		bytes[i] = 1; /* fill */
}

int main(void)
{
	pthread_t other;
	sem_init(&turns[0], 0, 1);
	sem_init(&turns[1], 0, 0);
	pthread_create(&other, NULL, take_turns, &other);
	take_turns(NULL);
	pthread_join(other, NULL);

	int rights = PROT_READ | PROT_WRITE, anonymous = MAP_ANONYMOUS;
	char *shared = mmap(NULL, 8192, rights, MAP_SHARED | anonymous, -1, 0); /* map */
	fill(shared, 30);
	munmap(shared, 4096);
	fill(mmap(shared, 4096, rights, MAP_PRIVATE | MAP_FIXED | anonymous, -1, 0), 500);
	fill(shared + 4096, 4);

	int segment = shmget(IPC_PRIVATE, 4096, 0600);
	char *attached = shmat(segment, NULL, 0); /* attach */
	shmctl(segment, IPC_RMID, NULL);
	fill(attached, 200);
	return shmdt(attached);
}
