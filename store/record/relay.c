#include "record/relay.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "base/files.h"

static void close_end(int *fd)
{
	if (*fd > 0)
		close(*fd);
	*fd = 0;
}

struct perun_error *relay_open(struct relay *relay, int destination, const char *directory)
{
	int ends[2];
	TRY(format_string(&relay->path, "%s/stream-%d", directory, destination));
	relay->copy = open(relay->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (relay->copy < 0 || pipe2(ends, O_CLOEXEC))
		return fail("cannot keep the program's output in '%s': %m", directory);
	relay->destination = destination;
	relay->our_end = ends[0];
	relay->program_end = ends[1];
	fcntl(relay->our_end, F_SETFL, O_NONBLOCK);
	return NULL;
}

void relay_release(struct relay *relay)
{
	close_end(&relay->program_end);
	close_end(&relay->our_end);
	close_end(&relay->copy);
	free(relay->path);
}

void relay_hand_over(struct relay *relay)
{
	close_end(&relay->program_end);
}

struct perun_error *relay_pump(struct relay *relay)
{
	/* No more than is there now, or a program that never stops writing would keep us here. */
	int waiting = 0;
	if (!relay->our_end || ioctl(relay->our_end, FIONREAD, &waiting))
		return NULL;
	do {
		char buffer[1 << 16];
		ssize_t size = read(relay->our_end, buffer, sizeof(buffer));
		if (size < 0)
			break;
		TRY(error_wrap(write_all(relay->copy, buffer, (size_t)size), "%s", relay->path));
		AUTO(perun_error) *unread = write_all(relay->destination, buffer, (size_t)size);
		if (!size || unread) {
			close_end(&relay->our_end);
			break;
		}
		waiting -= (int)size;
	} while (waiting > 0);
	return NULL;
}
