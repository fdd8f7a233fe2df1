#include "base/cursor.h"
#include "base/sort.h"
#include "contrib/heap/read/reader.h"

#define DAMAGED "; the file is damaged, so record again"

void ledger_release(struct ledger *ledger)
{
	vec_for_each(image, &ledger->images) {
		vec_release(&image->objects);
		vec_release(&image->sites);
		vec_release(&image->threads);
		vec_release(&image->contexts);
		vec_release(&image->snapshots);
		vec_release(&image->layers);
		vec_release(&image->edges);
	}
	vec_release(&ledger->images);
	vec_release(&ledger->unwatched);
	vec_release(&ledger->bytes);
}

static bool is_site(const struct heap_image *image, uint32_t site)
{
	return site < FIRST_SITE + image->sites.count;
}

static bool is_sound_context(const struct heap_image *image, const struct ledger_record *record)
{
	const struct ledger_context *context = payload_of(record);
	if (payload_size(record) < sizeof(*context) || record->value >= image->threads.count)
		return false;
	size_t count = (payload_size(record) - sizeof(*context)) / sizeof(*context->sites);
	for (size_t i = 0; i < count; i++)
		if (!is_site(image, context->sites[i]))
			return false;
	return count <= MAX_STACK_DEPTH + 2;
}

static bool is_sound_snapshot(const struct heap_image *image, const struct ledger_record *record)
{
	const struct ledger_snapshot *snapshot = payload_of(record);
	if (!record->words)
		return false;
	for (size_t i = 0; i < holding_count(record); i++)
		if (snapshot->holdings[i].context >= image->contexts.count &&
		    snapshot->holdings[i].context != NONE)
			return false;
	return true;
}

static bool is_sound(const struct heap_image *image, const struct ledger_record *record)
{
	const struct ledger_object *object = payload_of(record);
	const struct ledger_edge *edge = payload_of(record);
	size_t size = payload_size(record);
	if (!image->state)
		return record->kind == RECORD_IMAGE && size >= sizeof(*image->state);
	switch (record->kind) {
	case RECORD_OBJECT:
		return size > sizeof(*object) &&
		       object->build_id_size <= sizeof(object->build_id) &&
		       memchr(object->path, '\0', size - sizeof(*object));
	case RECORD_SITE:
		return size && (record->value == NONE || record->value < image->objects.count);
	case RECORD_THREAD:
		return size >= NAME_BYTES && image->threads.count < NONE;
	case RECORD_EDGE:
		return size && is_site(image, edge->callee) && is_site(image, edge->caller) &&
		       edge->caller != SITE_START;
	case RECORD_FILTER:
		return record->words >= BLOCK_WORDS && !(size & (size - 1)) &&
		       image->layers.count < MAX_FILTER_LAYERS;
	case RECORD_CONTEXT:
		return is_sound_context(image, record);
	case RECORD_SNAPSHOT:
		return is_sound_snapshot(image, record);
	default:
		return false;
	}
}

static struct perun_error *add_record(struct heap_image *image, const struct ledger_record *record)
{
	switch (record->kind) {
	case RECORD_IMAGE:
		image->pid = (int32_t)record->value;
		image->state = payload_of(record);
		return NULL;
	case RECORD_EDGE:
		return vec_append(&image->edges, payload_of(record), 1);
	case RECORD_FILTER:
		return vec_push(&image->layers,
				(struct filter_layer){ (uint64_t *)(record + 1), record->words });
	case RECORD_OBJECT:
		return vec_push(&image->objects, record);
	case RECORD_SITE:
		return vec_push(&image->sites, record);
	case RECORD_THREAD:
		return vec_push(&image->threads, record);
	case RECORD_CONTEXT:
		return vec_push(&image->contexts, record);
	default:
		return vec_push(&image->snapshots, record);
	}
}

static struct perun_error *parse_chunk(struct ledger *ledger, const struct ledger_chunk *chunk,
				       size_t offset)
{
	if (chunk->size % LEDGER_PAGE || chunk->used > chunk->size || chunk->used < sizeof(*chunk))
		return fail("offset %zu: a chunk has an impossible size" DAMAGED, offset);
	size_t size = MIN(chunk->used, ledger->bytes.count - offset);
	ledger->is_cut_short |= size < chunk->used;
	if (!chunk->image)
		return size < sizeof(*chunk) + sizeof(struct ledger_launch)
			       ? NULL
			       : vec_push(&ledger->unwatched, (const void *)(chunk + 1));
	if (chunk->image == offset && size > sizeof(*chunk))
		TRY(vec_push(&ledger->images, (struct heap_image){ .offset = offset }));
	size_t after = vec_upper_bound(&ledger->images, offset, chunk->image);
	for (struct cursor rest = cursor_over(chunk + 1, size - sizeof(*chunk));
	     cursor_left(&rest);) {
		size_t place = offset + size - cursor_left(&rest);
		const struct ledger_record *record = (const void *)cursor_take(&rest, 1, 8);
		if (record)
			cursor_take(&rest, record->words, 8);
		if (rest.overrun && size < chunk->used)
			break;
		if (!after || ledger->images.at[after - 1].offset != chunk->image || rest.overrun ||
		    !is_sound(&ledger->images.at[after - 1], record))
			return fail("offset %zu: a record is malformed" DAMAGED, place);
		TRY(add_record(&ledger->images.at[after - 1], record));
	}
	if (ledger->images.count && !vec_last(&ledger->images)->state)
		ledger->images.count--;
	return NULL;
}

static uint64_t callee_of(const void *edge)
{
	return ((const struct ledger_edge *)edge)->callee;
}

/* Whether the program got an image. If not, it has still replaced that of its process. */
static bool settle_launch(struct ledger *ledger, const struct ledger_launch *launch,
			  const struct keyed *by_pid, size_t after)
{
	if (!after || by_pid[after - 1].key != (uint32_t)launch->pid)
		return false;
	struct heap_image *last = &ledger->images.at[by_pid[after - 1].payload];
	if (last->state->start_time >= launch->time)
		return true;
	last->was_replaced = !last->state->has_exited;
	return false;
}

static struct perun_error *finish_images(struct ledger *ledger)
{
	SCOPED_VEC VEC(struct keyed) by_pid = { 0 };
	vec_for_each(image, &ledger->images) {
		TRY(vec_sort_by_key(&image->edges, callee_of));
		TRY(vec_push(&by_pid, (struct keyed){ (uint32_t)image->pid, by_pid.count }));
	}
	TRY(sort_keyed(by_pid.at, by_pid.count));
	for (size_t i = 1; i < by_pid.count; i++) {
		struct heap_image *earlier = &ledger->images.at[by_pid.at[i - 1].payload];
		earlier->was_replaced =
			by_pid.at[i].key == by_pid.at[i - 1].key && !earlier->state->has_exited;
	}
	size_t kept = 0;
	vec_for_each(launch, &ledger->unwatched) {
		size_t after = vec_upper_bound(&by_pid, key, (uint32_t)(*launch)->pid);
		if ((*launch)->time && !settle_launch(ledger, *launch, by_pid.at, after))
			ledger->unwatched.at[kept++] = *launch;
	}
	ledger->unwatched.count = kept;
	return NULL;
}

struct perun_error *ledger_parse(struct ledger *ledger, struct input *input)
{
	byte_vec *bytes = &ledger->bytes;
	do {
		TRY(vec_append(bytes, input->at, input_buffered(input)));
		input->at = input->end;
		TRY(input_fill(input, 1));
	} while (input_buffered(input));

	const struct ledger_head *head = ledger->head = (const void *)bytes->at;
	if (bytes->count < sizeof(*head) || !shared_head_has_magic(&head->shared, LEDGER_MAGIC))
		return fail("offset 0: this is not the head of a heap ledger" DAMAGED);
	if (head->shared.version != LEDGER_VERSION)
		return fail("another version of Perun wrote it; import it with that");
	if (head->max_depth > MAX_STACK_DEPTH)
		return fail("offset 0: the depth of its stacks is impossible" DAMAGED);
	for (size_t offset = sizeof(*head); offset + sizeof(struct ledger_chunk) <= bytes->count;) {
		const struct ledger_chunk *chunk = (const void *)(bytes->at + offset);
		if (chunk->size)
			TRY(parse_chunk(ledger, chunk, offset));
		offset += chunk->size ? chunk->size : LEDGER_PAGE;
	}
	ledger->is_cut_short |= bytes->count < head->size && !head->stopped_images;
	return finish_images(ledger);
}
