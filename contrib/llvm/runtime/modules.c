/* A module is registered when it first runs. Nothing here points into it, so it may be unloaded. */
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/syscall.h>

#include "contrib/llvm/runtime/runtime.h"

/* So that a library that is loaded again and again keeps its counters. */
struct known_module {
	uint64_t hash;
	uint32_t id;
};

struct search {
	uintptr_t address;
	struct tally_object object;
};

static struct known_module known[MAX_MODULES];
static uint32_t last_slot;

uint32_t take_slot(void)
{
	static const char message[] = "perun: more than 65535 instrumented files have run\n";
	if (++last_slot < MAX_MODULES)
		return last_slot;
	syscall(SYS_write, STDERR_FILENO, message, sizeof(message) - 1);
	abort();
}

static void find_build_id(const char *notes, size_t size, struct tally_object *object)
{
	for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
		const ElfW(Nhdr) *note = (const void *)(notes + at);
		size_t content = at + sizeof(*note) + (note->n_namesz + 3UL) / 4 * 4;
		at = content + (note->n_descsz + 3UL) / 4 * 4;
		if (at > size || note->n_type != NT_GNU_BUILD_ID || note->n_namesz != sizeof("GNU"))
			continue;
		object->build_id_size = MIN(note->n_descsz, sizeof(object->build_id));
		for (uint32_t i = 0; i < object->build_id_size; i++)
			object->build_id[i] = (uint8_t)notes[content + i];
	}
}

/* With its links resolved, as the kernel names it to other collectors. */
static void find_path(const char *name, struct tally_object *object)
{
	enum {
		DIGITS = 10
	};
	char link[sizeof("/proc/self/fd/") + DIGITS] = "/proc/self/fd/";
	char *digit = link + sizeof("/proc/self/fd/") - 1;
	long fd =
		syscall(SYS_openat, AT_FDCWD, *name ? name : "/proc/self/exe", O_PATH | O_CLOEXEC);
	for (long rest = fd; rest > 9; rest /= 10)
		digit++;
	*digit = '0';
	for (long rest = fd; rest > 0; rest /= 10)
		*digit-- = (char)('0' + rest % 10);
	if (fd < 0 ||
	    syscall(SYS_readlinkat, AT_FDCWD, link, object->path, sizeof(object->path) - 1) < 0)
		for (size_t i = 0; name[i] && i < sizeof(object->path) - 1; i++)
			object->path[i] = name[i];
	if (fd >= 0)
		syscall(SYS_close, fd);
}

static int look_in(struct dl_phdr_info *info, size_t size, void *context)
{
	(void)size;
	struct search *search = context;
	const ElfW(Phdr) *end = info->dlpi_phdr + info->dlpi_phnum, *segment;
	for (segment = info->dlpi_phdr; segment < end; segment++)
		if (segment->p_type == PT_LOAD &&
		    search->address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
			break;
	if (segment == end)
		return 0;
	for (segment = info->dlpi_phdr; segment < end; segment++)
		if (segment->p_type == PT_NOTE)
			find_build_id((const char *)(info->dlpi_addr + segment->p_vaddr),
				      segment->p_memsz, &search->object);
	find_path(info->dlpi_name, &search->object);
	return 1;
}

static void add_module(struct module *module, const struct tally_object *object)
{
	uint64_t hash = module->hash;
	for (const char *at = object->path; *at; at++)
		hash = (hash ^ (uint8_t)*at) * 0x100000001b3U;
	uint32_t slot = last_slot;
	while (slot && known[slot].hash != hash)
		slot--;
	if (!slot) {
		slot = take_slot();
		known[slot].hash = hash;
		if (module->version == TALLY_VERSION)
			known[slot].id = write_module(object, module);
		else if (tally)
			__atomic_fetch_add(&tally->foreign_modules, 1, __ATOMIC_RELAXED);
	}
	module->id = known[slot].id;
	__atomic_store_n(&module->slot, slot, __ATOMIC_RELEASE);
}

void register_module(struct module *module)
{
	if (__atomic_load_n(&module->slot, __ATOMIC_ACQUIRE))
		return;
	/* Before our lock, as a thread that holds the loader's may be waiting for ours. */
	int error = errno;
	struct search search = { .address = (uintptr_t)module };
	dl_iterate_phdr(look_in, &search);
	errno = error;
	struct runtime_lock lock;
	if (!lock_runtime(&lock))
		return;
	if (!module->slot)
		add_module(module, &search.object);
	unlock_runtime(&lock);
}
