#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "bpf/ktrace.skel.h"
#include "bpf/load/tracer.h"

enum {
	ENTRY,
	RETURN,
	/* Newer than the headers that this may be built with. */
	ATTACH_TYPE_SESSION = 56,
	/* The kernel's own ENOTSUPP, for which the C library has no text. */
	KERNEL_NOT_SUPPORTED = 524,
};

enum bpf_attach_type attach_type_of(enum probe_kind kind)
{
	return kind == KIND_FENTRY  ? BPF_TRACE_FENTRY
	       : kind == KIND_MULTI ? BPF_TRACE_KPROBE_MULTI
				    : (enum bpf_attach_type)ATTACH_TYPE_SESSION;
}

int link_many(int program, enum probe_kind kind, bool is_return, const uint64_t *addresses,
	      size_t count)
{
	union bpf_attr request;
	memset(&request, 0, sizeof(request));
	request.link_create.prog_fd = (uint32_t)program;
	request.link_create.attach_type = attach_type_of(kind);
	request.link_create.kprobe_multi.flags = is_return ? BPF_F_KPROBE_MULTI_RETURN : 0;
	request.link_create.kprobe_multi.cnt = (uint32_t)count;
	request.link_create.kprobe_multi.addrs = (uintptr_t)addresses;
	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}

void detach(struct attachment *attachment)
{
	int cause = errno;
	for (int end = ENTRY; end <= RETURN; end++) {
		bpf_link__destroy(TAKE(attachment->links[end]));
		int *fds[] = { &attachment->link_fds[end], &attachment->program_fds[end] };
		for (size_t i = 0; i < COUNT_OF(fds); i++) {
			if (*fds[i] > 0)
				close(*fds[i]);
			*fds[i] = 0;
		}
	}
	errno = cause;
}

void detach_all(attachment_vec *attachments)
{
	vec_for_each(attachment, attachments)
		detach(attachment);
	vec_release(attachments);
}

uint64_t missed_by_program(int program)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);
	bpf_obj_get_info_by_fd(program, &info, &size);
	return info.recursion_misses;
}

/* These fields are newer than the headers. A kernel without them leaves them 0. */
uint64_t missed_by(const struct attachment *attachment)
{
	struct {
		uint32_t type, id, program;
		union {
			struct {
				uint64_t addresses;
				uint32_t count, flags;
				uint64_t missed;
			} many;
			struct {
				uint64_t type, name;
				uint32_t name_length, offset;
				uint64_t address, missed;
			} kprobe;
		};
	} link;
	uint32_t size = sizeof(link);
	memset(&link, 0, size);
	if (!attachment->links[ENTRY] && !attachment->link_fds[ENTRY])
		return 0;
	switch (attachment->kind) {
	case KIND_FENTRY:
		return missed_by_program(attachment->program_fds[ENTRY]);
	case KIND_SESSION: /* without a return hook, it skips the entry too */
	case KIND_MULTI:
		bpf_obj_get_info_by_fd(attachment->link_fds[ENTRY], &link, &size);
		return link.many.missed;
	case KIND_KPROBE:
	case KIND_KERNEL_SITE:
		bpf_obj_get_info_by_fd(bpf_link__fd(attachment->links[ENTRY]), &link, &size);
		return link.kprobe.missed;
	default:
		return 0;
	}
}

/* A copy of the loaded @program, for one function. */
static int load_for(const struct bpf_program *program, uint32_t btf_id, uint64_t cookie)
{
	size_t count = bpf_program__insn_cnt(program);
	AUTO_FREE struct bpf_insn *code = calloc(count, sizeof(*code));
	if (!code)
		return -1;
	memcpy(code, bpf_program__insns(program), count * sizeof(*code));
	for (size_t i = 0; i + 1 < count; i++) {
		if (BPF_CLASS(code[i].code) == BPF_LD &&
		    ((uint32_t)code[i].imm | (uint64_t)code[i + 1].imm << 32) ==
			    COOKIE_PLACEHOLDER) {
			code[i].imm = (int32_t)(uint32_t)cookie;
			code[i + 1].imm = (int32_t)(cookie >> 32);
		}
	}
	LIBBPF_OPTS(bpf_prog_load_opts, options, .attach_btf_id = btf_id,
		    .expected_attach_type = bpf_program__expected_attach_type(program));
	return bpf_prog_load(BPF_PROG_TYPE_TRACING, bpf_program__name(program), "GPL", code, count,
			     &options);
}

static bool attach_fentry(const struct ktrace_bpf *programs, const struct probe *probe, int end,
			  uint64_t cookie, struct attachment *ret)
{
	ret->program_fds[end] = load_for(end ? programs->progs.on_fexit : programs->progs.on_fentry,
					 probe->btf_id, cookie);
	return ret->program_fds[end] >= 0 &&
	       (ret->link_fds[end] = bpf_raw_tracepoint_open(NULL, ret->program_fds[end])) >= 0;
}

/* The most that its record may hold. */
static uint64_t record_size(const char *format)
{
	uint64_t size = 0;
	for (const char *at = format; (at = strstr(at, "\toffset:")); at++) {
		char *rest = NULL;
		uint64_t end = strtoull(at + strlen("\toffset:"), &rest, 10);
		if (span_starts(span_of(rest), ";\tsize:"))
			end += strtoull(rest + strlen(";\tsize:"), NULL, 10);
		size = MAX(size, end);
	}
	return strstr(format, "_loc ") || strstr(format, "[];") ? MAX_PAYLOAD
								: MIN(size, MAX_PAYLOAD);
}

/*
 * The kernel checks the instruction only where the file is mapped. If that is later, it leaves out
 * the probe in silence.
 */
static struct bpf_link *link_uprobe(const struct bpf_program *program, const struct probe *probe,
				    int end, uint64_t cookie)
{
	size_t size = (size_t)getpagesize();
	AUTO_CLOSE int file = open_regular(probe->path);
	void *page = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file,
			  (off_t)(probe->address / size * size));
	LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = cookie, .retprobe = end);
	struct bpf_link *link =
		bpf_program__attach_uprobe_opts(program, -1, probe->path, probe->address, &options);
	if (page != MAP_FAILED)
		munmap(page, size);
	return link;
}

static struct bpf_link *link_one(const struct ktrace_bpf *programs, const struct probe *probe,
				 int end, uint64_t cookie)
{
	const struct bpf_program *program = probe->kind >= KIND_KERNEL_SITE
						    ? programs->progs.on_site
					    : end ? programs->progs.on_kretprobe
						  : programs->progs.on_kprobe;
	const char *event = probe->group ? probe->name + strlen(probe->group) + 1 : NULL;
	if (probe->kind == KIND_TRACEPOINT) {
		LIBBPF_OPTS(bpf_tracepoint_opts, options,
			    .bpf_cookie = cookie | COOKIE(0, 0, record_size(probe->format)));
		return bpf_program__attach_tracepoint_opts(programs->progs.on_tracepoint,
							   probe->group, event, &options);
	}
	if (probe->kind == KIND_USDT) {
		LIBBPF_OPTS(bpf_usdt_opts, options, .usdt_cookie = cookie);
		return bpf_program__attach_usdt(programs->progs.on_usdt, -1, probe->path,
						probe->group, event, &options);
	}
	if (probe->path)
		return link_uprobe(program, probe, end, cookie);
	/* By address, as names are not unique. */
	LIBBPF_OPTS(bpf_kprobe_opts, options, .bpf_cookie = cookie, .offset = probe->address,
		    .retprobe = end);
	return bpf_program__attach_kprobe_opts(program, NULL, &options);
}

/* The entry comes first. The kernel runs the newest probe first, so the entry sees the hook. */
static bool attach_one(const struct ktrace_bpf *programs, const struct probe *probe,
		       struct attachment *ret)
{
	uint64_t cookie = COOKIE(ret->probe, probe->kind, 0);
	for (int end = ENTRY; end <= (probe->kind <= KIND_UPROBE ? RETURN : ENTRY); end++) {
		if (probe->kind == KIND_FENTRY
			    ? !attach_fentry(programs, probe, end, cookie, ret)
			    : !(ret->links[end] = link_one(programs, probe, end, cookie))) {
			detach(ret);
			return false;
		}
	}
	return true;
}

static struct perun_error *give_up(struct probe_list *probes, struct probe *probe)
{
	probe->is_missed = probe->has_failed = true;
	if (errno == KERNEL_NOT_SUPPORTED)
		errno = ENOTSUP;
	return probe_drop(probes, probe, "it failed to attach: %m");
}

struct batch_of_probes {
	const struct ktrace_bpf *programs;
	enum probe_kind kind;
	VEC(uint64_t) addresses;
	VEC(struct probe *) probes;
};

static void batch_of_probes_release(struct batch_of_probes *batch)
{
	vec_release(&batch->addresses);
	vec_release(&batch->probes);
}

static bool attach_range(const struct batch_of_probes *batch, size_t first, size_t end,
			 struct attachment *ret)
{
	const struct bpf_program *programs[2] = { batch->programs->progs.on_session };
	if (batch->kind == KIND_MULTI) {
		programs[ENTRY] = batch->programs->progs.on_multi_entry;
		programs[RETURN] = batch->programs->progs.on_multi_return;
	}
	*ret = (struct attachment){ .probe = NONE, .kind = batch->kind };
	for (int i = ENTRY; i <= RETURN && programs[i]; i++) {
		ret->link_fds[i] = link_many(bpf_program__fd(programs[i]), batch->kind, i,
					     batch->addresses.at + first, end - first);
		if (ret->link_fds[i] < 0) {
			detach(ret);
			return false;
		}
	}
	return true;
}

/* One bad function fails a whole link, so halve the range until it is found. */
/* NOLINTNEXTLINE(misc-no-recursion): the range halves */
static struct perun_error *drop_refused(const struct batch_of_probes *batch, size_t first,
					size_t end, struct probe_list *probes)
{
	if (end - first == 1)
		return give_up(probes, batch->probes.at[first]);
	size_t bounds[] = { first, (first + end) / 2, end };
	for (int half = 0; half < 2; half++) {
		struct attachment trial;
		if (attach_range(batch, bounds[half], bounds[half + 1], &trial))
			detach(&trial);
		else
			TRY(drop_refused(batch, bounds[half], bounds[half + 1], probes));
	}
	return NULL;
}

/* All in one link: that is cheaper for each call, and its pool of return hooks is larger. */
static struct perun_error *attach_together(struct tracer *tracer, struct probe_list *probes,
					   enum probe_kind kind, attachment_vec *attachments)
{
	for (bool is_retry = false;; is_retry = true) {
		SCOPED(batch_of_probes) batch = { tracer->programs, .kind = kind };
		struct attachment attachment;
		vec_for_each(probe, &probes->all) {
			if (probe->dropped || probe->kind != kind)
				continue;
			TRY(vec_push(&batch.addresses, probe->address));
			TRY(vec_push(&batch.probes, probe));
		}
		TRY(vec_reserve(attachments, 1));
		if (!batch.probes.count)
			return NULL;
		if (attach_range(&batch, 0, batch.probes.count, &attachment))
			return vec_push(attachments, attachment);
		if (is_retry || errno == ENOMEM)
			return fail("cannot attach %zu %s probes: %m; ask for fewer",
				    batch.probes.count, kind_name(kind));
		TRY(drop_refused(&batch, 0, batch.probes.count, probes));
	}
}

struct perun_error *attach_kind(struct tracer *tracer, struct probe_list *probes,
				enum probe_kind kind, attachment_vec *attachments)
{
	if (kind == KIND_MULTI || kind == KIND_SESSION)
		return attach_together(tracer, probes, kind, attachments);
	vec_for_each(probe, &probes->all) {
		struct attachment attachment = { .probe = (uint32_t)(probe - probes->all.at),
						 .kind = kind };
		if (probe->dropped || probe->kind != kind)
			continue;
		TRY(vec_reserve(attachments, 1));
		if (attach_one(tracer->programs, probe, &attachment))
			TRY(vec_push(attachments, attachment));
		else if (kind == KIND_FENTRY && tracer->loaded.has[KIND_KPROBE])
			probe->kind = KIND_KPROBE;
		else
			TRY(give_up(probes, probe));
	}
	return NULL;
}
