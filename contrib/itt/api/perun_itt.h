/*
 * Marks for "perun record --with itt", as plain functions that any language can call. Outside such
 * a recording they do nothing. Any thread may call them, and names are copied.
 *
 * Link with -lperun-itt.
 */
#ifndef PERUN_ITT_H
#define PERUN_ITT_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** 1 if the program is being recorded, paused or not; else 0. */
int perun_itt_is_recording(void);

/** Start and stop collecting, in all threads. They return once that has taken effect. */
void perun_itt_resume(void);
void perun_itt_pause(void);

/** Tasks nest, and end in the thread that began them. */
void perun_itt_task_begin(const char *name);
void perun_itt_task_end(void);

/** Note an instant, or the value that something has at it. */
void perun_itt_marker(const char *name);
void perun_itt_counter(const char *name, double value);

void perun_itt_thread_name(const char *name);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
