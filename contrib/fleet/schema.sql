-- Version 1. Each statement becomes a table NAME_local on every server, and a Distributed table
-- NAME over those, sharded by its first column. docs/fleet.md explains them.

version (version UInt64) ENGINE = ReplacingMergeTree ORDER BY version;

function (id UInt64, name String, object String, file String, inlined UInt64)
ENGINE = ReplacingMergeTree ORDER BY id;

stack (id UInt64, parent UInt64, functions Array(UInt64)) ENGINE = ReplacingMergeTree ORDER BY id;

archive (upload UInt64, part UInt64, data String)
ENGINE = MergeTree ORDER BY (upload, part) SETTINGS index_granularity = 8;

cost (upload UInt64, metric UInt64, stack UInt64, value Int64, samples Int64)
ENGINE = MergeTree ORDER BY (upload, metric);

function_cost (upload UInt64, metric UInt64, functions Array(UInt64), value Array(Int64),
	samples Array(Int64))
ENGINE = MergeTree ORDER BY (upload, metric) SETTINGS index_granularity = 16;

code (upload UInt64, function UInt64, hash UInt64) ENGINE = MergeTree ORDER BY upload;

run (upload UInt64, identity UInt64, position Int64, name String, date Int64,
	exit_status Int64, failed Int64, dirty Int64, timed Int64, clock_origin Int64, duration Int64,
	facts Array(String), label_keys Array(String), label_values Array(String),
	object_paths Array(String), object_builds Array(String),
	loss_kinds Array(String), loss_counts Array(Int64), loss_messages Array(String),
	metric_sources Array(String), metric_names Array(String), metric_units Array(String),
	metric_noises Array(Int64), metric_combinations Array(Int64), metric_directions Array(Int64),
	metric_scales Array(Int64), metric_tallies Array(Int64), metric_totals Array(Int64),
	metric_samples Array(Int64), metric_divisors Array(UInt64), metric_counts Array(UInt64),
	error_kinds Array(String))
ENGINE = MergeTree ORDER BY (name, date) SETTINGS index_granularity = 1024;
