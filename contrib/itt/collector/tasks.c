/*
 * A task that begins in a pause is logged, as another thread may resume before it ends. If it ends
 * in the same pause, its record is taken back, so a long start-up leaves nothing in the log.
 */
#include "contrib/itt/collector/collector.h"

void task_begin(struct api_domain *domain, struct api_id id, struct api_id parent,
		struct api_string *name)
{
	(void)parent;
	struct stream *stream = this_stream();
	struct itt_label label = label_of(domain, name);
	uint64_t pause = current_pause();
	if (!stream_enter(stream))
		return;
	stream->task_id = id;
	stream->task_id_depth = ++stream->depth;
	bool is_logged =
		stream_append(stream, (struct itt_record){ ITT_BEGIN, stream_time(stream) }, &label,
			      sizeof(label));
	stream->retractable =
		pause && is_logged ? 1 + (pause == stream->pause ? stream->retractable : 0) : 0;
	stream->pause = pause;
	stream_leave(stream);
	if (UNLIKELY(is_on_valgrind))
		PERUN_REGION_BEGIN(name && name->text ? name->text : "[task]");
}

void task_end(void)
{
	struct stream *stream = this_stream();
	if (!stream_enter(stream))
		return;
	if (UNLIKELY(is_on_valgrind) && stream->depth)
		PERUN_REGION_END();
	if (UNLIKELY(stream->inherited) && stream->inherited == stream->depth) {
		stream->inherited--;
	} else if (stream->retractable && stream->pause == current_pause()) {
		stream->retractable--;
		stream->chunk->used -= sizeof(struct itt_record) + sizeof(struct itt_label);
	} else {
		stream->retractable = 0;
		stream_append(stream, (struct itt_record){ ITT_END, stream_time(stream) }, NULL, 0);
	}
	stream->depth -= stream->depth > 0;
	stream_leave(stream);
}

void put_interval(enum itt_kind edge, uint64_t time, enum itt_interval_kind kind,
		  struct itt_label label, struct api_id id)
{
	put_record(
		edge, time,
		&(struct itt_interval){ label, kind, { id.parts[0], id.parts[1], id.parts[2] } });
}

void put_marker(uint64_t time, struct itt_label label)
{
	if (!current_pause())
		put_record(ITT_MARKER, time, &label);
}
