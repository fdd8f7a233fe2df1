/* A site is a place in a file, so it stays the same wherever and however often that is loaded. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "contrib/heap/preload/preload.h"

struct object {
	struct object *older;
	const struct ledger_object *record;
	uint32_t id;
	const void *link_map; /* while it is loaded */
};

struct site {
	struct link link;
	uint32_t id;
};

struct segments {
	const Elf64_Phdr *at;
	size_t count;
	uintptr_t bias;
};

static struct segments segments_of(const struct dl_find_object *found)
{
	const struct link_map *map = found->dlfo_link_map;
	const Elf64_Ehdr *header = found->dlfo_map_start;
	if (!*map->l_name)
		return (struct segments){ (const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM),
					  map->l_addr };
	if (memcmp(header, ELFMAG, SELFMAG) != 0 ||
	    header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > LEDGER_PAGE)
		return (struct segments){ 0 };
	return (struct segments){ (const void *)((const char *)header + header->e_phoff),
				  header->e_phnum, map->l_addr };
}

static const Elf64_Phdr *segment_at(struct segments all, uintptr_t address)
{
	for (size_t i = 0; i < all.count; i++)
		if (all.at[i].p_type == PT_LOAD &&
		    address - all.bias - all.at[i].p_vaddr < all.at[i].p_filesz)
			return &all.at[i];
	return NULL;
}

static struct cursor content_of(struct segments all, const Elf64_Phdr *segment)
{
	return cursor_over((const void *)(all.bias + segment->p_vaddr), segment->p_filesz);
}

static struct span build_id_of(struct segments all)
{
	for (size_t i = 0; i < all.count; i++) {
		if (all.at[i].p_type != PT_NOTE || !segment_at(all, all.bias + all.at[i].p_vaddr))
			continue;
		for (struct cursor notes = content_of(all, &all.at[i]); cursor_left(&notes);) {
			size_t name_size = cursor_u32(&notes), size = cursor_u32(&notes),
			       type = cursor_u32(&notes);
			struct span name = cursor_text(&notes, (name_size + 3) & ~(size_t)3);
			const uint8_t *bytes = cursor_take(&notes, (size + 3) & ~(size_t)3, 1);
			if (bytes && type == NT_GNU_BUILD_ID && span_is(name, "GNU"))
				return (struct span){ (const char *)bytes, size };
		}
	}
	return span_of("");
}

/* The loader's name may be a link, or relative to a directory that the program has left. */
static struct span mapped_path(uintptr_t address, const char *otherwise)
{
	static char block[LEDGER_PAGE], line[PATH_MAX + 128];
	int fd = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return span_of(otherwise);
	bool is_found = false;
	size_t length = 0;
	for (long size; !is_found && (size = syscall(SYS_read, fd, block, sizeof(block))) > 0;) {
		for (long i = 0; i < size && !is_found; i++) {
			if (block[i] != '\n') {
				line[length] = block[i];
				length += length < sizeof(line) - 1;
				continue;
			}
			line[length] = '\0';
			length = 0;
			char *dash;
			is_found = strtoul(line, &dash, 16) <= address &&
				   address < strtoul(dash + 1, NULL, 16);
		}
	}
	syscall(SYS_close, fd);
	struct span path = span_of(is_found && strchr(line, '/') ? strchr(line, '/') : otherwise);
	span_drop_suffix(&path, " (deleted)");
	return path;
}

static struct object *add_object(struct span path, struct span build_id, bool is_program)
{
	struct object *object = keep(sizeof(*object));
	struct ledger_object *record = object ? ledger_reserve(RECORD_OBJECT, is_program,
							       sizeof(*record) + path.length + 1)
					      : NULL;
	if (!record)
		return NULL;
	record->build_id_size = (uint8_t)build_id.length;
	memcpy(record->build_id, build_id.at, build_id.length);
	memcpy(record->path, path.at, path.length);
	ledger_commit();
	*object = (struct object){ process->objects, record,
				   .id = process->objects ? process->objects->id + 1 : 0 };
	return process->objects = object;
}

static struct object *object_of(const struct link_map *map, struct segments segments,
				uintptr_t address)
{
	struct object *object = process->objects;
	for (; object; object = object->older)
		if (object->link_map == map)
			return object;
	struct span path = mapped_path(address, map->l_name), id = build_id_of(segments);
	id.length = MIN(id.length, sizeof(object->record->build_id));
	for (object = process->objects; object; object = object->older) {
		const struct ledger_object *known = object->record;
		if (!object->link_map && span_is(path, known->path) &&
		    span_equal(id, (struct span){ (const char *)known->build_id,
						  known->build_id_size }))
			break;
	}
	if ((!object && !(object = add_object(path, id, !*map->l_name))) ||
	    !account_watch_link_map(map))
		return NULL;
	object->link_map = map;
	return object;
}

static uint32_t site_of(uint32_t object, uint64_t offset)
{
	uint64_t key = scramble((uint64_t)object << 40 ^ offset);
	struct site *site = table_find(&process->sites, key);
	if (site)
		return site->id;
	uint64_t *record = ledger_reserve(RECORD_SITE, object, sizeof(*record));
	if (!record || !(site = keep(sizeof(*site))))
		return NONE;
	*record = offset;
	ledger_commit();
	*site = (struct site){ .link.key = key, .id = FIRST_SITE + (uint32_t)process->sites.count };
	return table_add(&process->sites, &site->link) ? site->id : NONE;
}

static uint32_t describe(struct code *code)
{
	struct dl_find_object found;
	if (_dl_find_object((void *)code->address, &found))
		return site_of(NONE, 0);
	struct segments segments = segments_of(&found);
	const Elf64_Phdr *text = segment_at(segments, code->address),
			 *tables = segment_at(segments, (uintptr_t)found.dlfo_eh_frame);
	if (!text)
		return site_of(NONE, 0);
	if (tables)
		code->rule = frame_rule_at(content_of(segments, tables),
					   (uintptr_t)found.dlfo_eh_frame, code->address);
	code->link_map = found.dlfo_link_map;
	const struct object *object = object_of(found.dlfo_link_map, segments, code->address);
	return object ? site_of(object->id,
				code->address - segments.bias - text->p_vaddr + text->p_offset)
		      : NONE;
}

const struct code *code_learn(uintptr_t address)
{
	pthread_mutex_lock(&process->lock);
	struct code *code = keep(sizeof(*code)), **bucket = code_bucket(address);
	if (code) {
		*code = (struct code){ .next = *bucket, .address = address };
		code->site = describe(code);
		code->weight = site_weight(code->site);
	}
	bool is_known = code && code->site != NONE;
	if (is_known)
		__atomic_store_n(bucket, code, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&process->lock);
	return is_known ? code : NULL;
}

void codes_forget(const void *link_map)
{
	for (struct object *object = process->objects; object; object = object->older)
		if (object->link_map == link_map)
			object->link_map = NULL;
	for (size_t i = 0; i < CODE_BUCKETS; i++) {
		for (struct code **place = &process->codes[i]; *place;) {
			if ((*place)->link_map == link_map)
				__atomic_store_n(place, (*place)->next, __ATOMIC_RELEASE);
			else
				place = &(*place)->next;
		}
	}
	__atomic_fetch_add(&process->unloads, 1, __ATOMIC_RELEASE);
}
