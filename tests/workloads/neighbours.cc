// False sharing and a lock, by way of the C++ library's headers.
#include <atomic>
#include <mutex>
#include <pthread.h>

struct alignas(64) Counts {
	std::atomic<long> first, second;
} counts;
alignas(64) std::mutex mutex;

static void *count_second(void *)
{
	counts.second++; // second
	return nullptr;
}

int main()
{
	pthread_t other;
	counts.first++; // first
	pthread_create(&other, nullptr, count_second, nullptr);
	pthread_join(other, nullptr);
	std::lock_guard<std::mutex> guard(mutex); // lock
}
