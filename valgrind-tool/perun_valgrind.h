/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Requests from a program to "valgrind --tool=perun". Elsewhere, each costs a few instructions and
 * does nothing. There is nothing to link.
 */
#ifndef PERUN_VALGRIND_H
#define PERUN_VALGRIND_H

#include <valgrind/valgrind.h>

enum perun_request {
	PERUN_REQUEST_PAUSE = VG_USERREQ_TOOL_BASE('P', 'R'),
	PERUN_REQUEST_RESUME,
	PERUN_REQUEST_REGION_BEGIN,
	PERUN_REQUEST_REGION_END,
	PERUN_REQUEST_ALLOCATED,
	PERUN_REQUEST_FREED,
	PERUN_REQUEST_CHECKPOINT
};

#define PERUN_REQUEST(name, first, second) \
	VALGRIND_DO_CLIENT_REQUEST_STMT(PERUN_REQUEST_##name, first, second, 0, 0, 0)

/** Stop and restart counting, in all threads. */
#define PERUN_PAUSE() PERUN_REQUEST(PAUSE, 0, 0)
#define PERUN_RESUME() PERUN_REQUEST(RESUME, 0, 0)

/** Until its end, this thread's stacks get @name as their outermost frame. Regions nest. */
#define PERUN_REGION_BEGIN(name) PERUN_REQUEST(REGION_BEGIN, name, 0)
#define PERUN_REGION_END() PERUN_REQUEST(REGION_END, 0, 0)

/** For an allocator of your own. A block that starts where another does replaces that one. */
#define PERUN_ALLOCATED(block, size) PERUN_REQUEST(ALLOCATED, block, size)
#define PERUN_FREED(block) PERUN_REQUEST(FREED, block, 0)

/** Save the counts so far, so that they survive SIGKILL. */
#define PERUN_CHECKPOINT() PERUN_REQUEST(CHECKPOINT, 0, 0)

#endif
