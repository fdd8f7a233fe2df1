#include "perf-plugin/record/control.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "formats/formats.h"

/* perf answers each line with the same five bytes. */
static bool tell_perf(const struct perf_control *control, struct span lines)
{
	int channel = control->session->control;
	bool is_alive = send(channel, lines.at, lines.length, MSG_NOSIGNAL) > 0;
	char reply[sizeof("ack\n")];
	for (size_t i = 0; i < lines.length && is_alive; i++)
		is_alive =
			lines.at[i] != '\n' || recv(channel, reply, sizeof(reply), MSG_WAITALL) > 0;
	return is_alive;
}

/*
 * A plain "disable" also silences the dummy event that reports mappings, and a library that was
 * loaded during a pause would have no names. So the other events are switched off one by one.
 */
static struct perun_error *plan_pause(struct perf_control *control)
{
	enum {
		LONGEST_NAME = 54 /* perf's commands have 64 bytes */
	};
	SCOPED_VEC byte_vec log = { 0 };
	off_t start = lseek(control->session->log, 0, SEEK_CUR);
	if (!tell_perf(control, span_of("evlist\n")))
		return fail("perf cannot be paused; this needs perf 5.12 or later");
	lseek(control->session->log, start, SEEK_SET);
	TRY(read_all(control->session->log, &log));
	for (struct span rest = { log.at, log.count }, name; (name = sniff_line(&rest)).length;) {
		if (span_starts(name, "dummy"))
			continue;
		AUTO_FREE char *command = NULL;
		TRY(name.length > LONGEST_NAME
			    ? format_string(&command, "disable\n")
			    : format_string(&command, "disable %.*s\n", (int)name.length, name.at));
		TRY(vec_append(&control->pause, command, strlen(command)));
	}
	return NULL;
}

bool perf_control_resume(const struct perf_control *control)
{
	return tell_perf(control, span_of("enable\n"));
}

static bool obey(const struct perf_control *control, struct span command)
{
	if (span_is(command, "resume"))
		return perf_control_resume(control);
	return span_is(command, "pause") &&
	       tell_perf(control, (struct span){ control->pause.at, control->pause.count });
}

static void *serve(void *argument)
{
	const struct perf_control *control = argument;
	char line[32];
	size_t length = 0;
	for (char byte; read(control->commands, &byte, 1) == 1 && !control->is_closing;) {
		if (byte != '\n') {
			if (length < sizeof(line))
				line[length++] = byte;
			continue;
		}
		bool obeyed = obey(control, span_trim((struct span){ line, length }));
		const char *answer = obeyed ? "ok\n" : "failed\n";
		length = 0;
		/* Nobody has to read the answers, so a full FIFO drops them. */
		if (write(control->answers, answer, strlen(answer)) < 0)
			continue;
	}
	return NULL;
}

static struct perun_error *make_fifo(const char *name, const char *ending, int flags, char **made,
				     int *ret)
{
	AUTO_FREE char *path = NULL;
	TRY(format_string(&path, "%s%s", name, ending));
	if (mkfifo(path, 0600))
		return fail("cannot make the FIFO '%s': %m; choose another --control", path);
	give_to_sudo_user(path);
	*made = TAKE(path);
	*ret = open(*made, O_RDWR | O_CLOEXEC | flags);
	return *ret < 0 ? fail("cannot open '%s': %m", *made) : NULL;
}

struct perun_error *perf_control_open(struct perf_control *control,
				      const struct perf_session *session, const char *path,
				      bool awaits_exec)
{
	*control = (struct perf_control){ .session = session };
	TRY(plan_pause(control));
	/* Without an exec to start the dummy event, only "enable" does. */
	if (!awaits_exec && obey(control, span_of("resume")))
		obey(control, span_of("pause"));
	TRY(make_fifo(path, "", 0, &control->paths[0], &control->commands));
	TRY(make_fifo(path, ".ack", O_NONBLOCK, &control->paths[1], &control->answers));
	control->is_running = !pthread_create(&control->thread, NULL, serve, control);
	return control->is_running ? NULL : &out_of_memory;
}

void perf_control_close(struct perf_control *control)
{
	if (control->is_running) {
		control->is_closing = true;
		if (write(control->commands, "\n", 1) != 1)
			pthread_cancel(control->thread);
		pthread_join(control->thread, NULL);
	}
	for (size_t i = 0; i < COUNT_OF(control->paths); i++) {
		if (control->paths[i]) {
			unlink(control->paths[i]);
			free(control->paths[i]);
			close(i ? control->answers : control->commands);
		}
	}
	vec_release(&control->pause);
	*control = (struct perf_control){ 0 };
}
