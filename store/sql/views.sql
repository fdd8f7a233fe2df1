-- The views that need only the store's plain rows. Scripts rely on them: add, but never change.

CREATE TEMP VIEW IF NOT EXISTS runs AS
SELECT id AS run, name AS profile, generation,
	(SELECT count(DISTINCT generation) FROM main.run AS newer
		WHERE newer.name = run.name AND newer.generation > run.generation) AS age,
	date, exit_status, failed, dirty,
	CASE WHEN clock_origin NOTNULL THEN duration END AS duration,
	nullif(source, '') AS source, nullif(command, '') AS command,
	nullif(program, '') AS program, nullif(machine, '') AS machine, nullif(cpu, '') AS cpu,
	nullif(architecture, '') AS architecture, nullif(kernel, '') AS kernel,
	nullif(git_commit, '') AS git_commit
FROM main.run;

CREATE TEMP VIEW IF NOT EXISTS labels AS
SELECT run, run.name AS profile, key, value FROM main.label JOIN main.run ON run.id = run;

CREATE TEMP VIEW IF NOT EXISTS losses AS
SELECT run, run.name AS profile, kind, count, message FROM main.loss JOIN main.run ON run.id = run;

CREATE TEMP VIEW IF NOT EXISTS metrics AS
SELECT run, run.name AS profile, metric.name AS metric, position, metric.source AS source, unit,
	CASE noise WHEN 0 THEN 'exact' WHEN 1 THEN 'sampled' ELSE 'timed' END AS noise,
	CASE scale WHEN 0 THEN total ELSE total / CAST('1e' || scale AS REAL) END AS total,
	samples
FROM main.metric JOIN main.run ON run.id = run;

CREATE TEMP VIEW IF NOT EXISTS functions AS
SELECT cost.run AS run, run.name AS profile, metric.name AS metric,
	function.name AS name, object, file,
	CASE scale WHEN 0 THEN self ELSE self / CAST('1e' || scale AS REAL) END AS self,
	CASE scale WHEN 0 THEN cost.total ELSE cost.total / CAST('1e' || scale AS REAL) END AS total,
	cost.samples AS samples
FROM main.run
JOIN main.metric ON metric.run = run.id
JOIN main.function_cost AS cost ON cost.run = run.id AND cost.metric = metric.position
JOIN main.function ON function.id = cost.function;
