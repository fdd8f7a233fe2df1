// Uses libraries that have ITT annotations of their own, inside a task of the plain API.
#include <cstdlib>
#include <string>
#include <vector>

#include <perun_itt.h>

#if defined(WITH_DNNL)
#include <dnnl.h>

static void work(int times)
{
	const dnnl_dims_t size = { 1 << 18 };
	dnnl_engine_t engine;
	dnnl_stream_t stream;
	dnnl_memory_desc_t layout;
	dnnl_memory_t memory;
	dnnl_eltwise_desc_t operation;
	dnnl_primitive_desc_t choice;
	dnnl_primitive_t primitive;
	std::vector<float> data(size[0], 1);
	dnnl_engine_create(&engine, dnnl_cpu, 0);
	dnnl_stream_create(&stream, engine, dnnl_stream_default_flags);
	dnnl_memory_desc_init_by_tag(&layout, 1, size, dnnl_f32, dnnl_a);
	dnnl_memory_create(&memory, &layout, engine, data.data());
	dnnl_eltwise_forward_desc_init(&operation, dnnl_forward_inference, dnnl_eltwise_logistic,
				       &layout, 0, 0);
	dnnl_primitive_desc_create(&choice, &operation, nullptr, engine, nullptr);
	dnnl_primitive_create(&primitive, choice);
	const dnnl_exec_arg_t arguments[] = { { DNNL_ARG_SRC, memory }, { DNNL_ARG_DST, memory } };
	for (int i = 0; i < times; i++)
		if (dnnl_primitive_execute(primitive, stream, 2, arguments) != dnnl_success)
			std::abort();
}
#elif defined(WITH_TBB)
#define TBB_USE_PROFILING_TOOLS 1
#include <tbb/parallel_for.h>

static void work(int times)
{
	tbb::parallel_for(0, times, [](int) {
		for (volatile int i = 0; i < 1000000; i = i + 1) {
		}
	});
}
#elif defined(_OPENMP)
static void work(int times)
{
	for (int round = 0; round < times; round++) {
#pragma omp parallel for num_threads(2)
		for (int part = 0; part < 2; part++)
			for (volatile int i = 0; i < 100000; i = i + 1) {
			}
	}
}
#else
static void work(int times)
{
	perun_itt_thread_name("plain");
	perun_itt_marker("here");
	perun_itt_counter("times", times);
}
#endif

int main(int, char **argv)
{
	perun_itt_resume();
	perun_itt_task_begin("all");
	work(std::stoi(argv[1]));
	perun_itt_task_end();
	perun_itt_pause();
	return perun_itt_is_recording() ? 0 : 3;
}
