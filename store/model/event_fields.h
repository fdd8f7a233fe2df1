/* The fields of events that mean the same whatever has recorded them. */
#pragma once

/** The field, in nanoseconds, that makes a marker an interval. */
#define DURATION_FIELD "duration_ns"
/** The last field of an exit that did not happen, and only shows how far its task was followed. */
#define CUT_OFF_FIELD "cut_off"
/** The text that pairs an enter with its exit, which may then be in another thread. */
#define ASYNC_ID_FIELD "async_id"
/** Async slices nest only within one of these. */
#define CATEGORY_FIELD "category"
