/* The heap over time, split by the functions that called the allocator. */
#pragma once

#include "engine/overlay.h"

enum {
	HEAP_SITES = 7,
	OTHER_SITES = HEAP_SITES, /* the place of all others among the bytes */
};

struct heap_point {
	int64_t time;
	double bytes[HEAP_SITES + 1];
	bool has_sites; /* Massif has only totals in most of its snapshots */
};

struct heap_curves {
	/** The pairs that ever held most, on either side; NONE after the last. */
	uint32_t sites[HEAP_SITES];
	/** Of the newest run that has snapshots, with its processes added up. */
	struct heap_curve {
		const struct run *run; /* or NULL */
		VEC(struct heap_point) points;
	} of[SIDES];
};

struct perun_error *heap_curves_build(const struct overlay *overlay,
				      struct heap_curves *ret) MUST_CHECK;
void heap_curves_release(struct heap_curves *curves);
