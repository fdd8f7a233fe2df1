/* What the collector's perun_itt_calls() gives the plain API. New members go at the end. */
#pragma once

struct itt_calls {
	void (*resume)(void);
	void (*pause)(void);
	void (*task_begin)(const char *name);
	void (*task_end)(void);
	void (*marker)(const char *name);
	void (*counter)(const char *name, double value);
	void (*thread_name)(const char *name);
};
