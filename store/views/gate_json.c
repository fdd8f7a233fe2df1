/* "check --json". Scripts read these keys: add to them, but never rename. */
#include "views/error_view.h"
#include "views/gate_view.h"
#include "views/json.h"
#include "views/verify_view.h"

static void finding_json(struct json *json, const struct finding *finding)
{
	const struct metric *const *metric = finding->metric->of;
	const struct function *function = finding->function;
	json_open(json, NULL, '{');
	json_string(json, "result", outcome_name(finding->outcome));
	json_string(json, "metric", metric[BASE]->label);
	json_string(json, "unit", metric[BASE]->unit);
	json_string(json, "function", function ? function->name : NULL);
	json_string(json, "object", function ? function->object : NULL);
	json_string(json, "file", function ? function->file : NULL);
	json_string(json, "was", finding->was);
	if (finding->error_kind)
		json_string(json, "error_kind", finding->error_kind);
	json_quotient(json, "base", finding->values[BASE], metric_divisor(metric[BASE]));
	json_quotient(json, "target", finding->values[TARGET], metric_divisor(metric[TARGET]));
	json_string(json, "verdict", verdict_name(finding->judgement.verdict));
	json_boolean(json, "suspect", finding->is_suspect);
	json_string(json, "method", method_name(finding->judgement.method));
	json_real(json, "p", finding->judgement.p);
	json_real(json, "low", finding->judgement.low);
	json_real(json, "high", finding->judgement.high);
	json_integer(json, "more_runs", finding->judgement.more_runs);
	json_real(json, "threshold", 100 * finding->threshold);
	json_close(json, '}');
}

void gate_json(const struct gate *gate, FILE *out)
{
	struct json json = { .out = out };
	json_open(&json, NULL, '{');
	json_string(&json, "result", outcome_name(gate->outcome));
	json_string(&json, "reason", gate->obstacle);
	json_string(&json, "base", gate->names[BASE]);
	json_string(&json, "target", gate->names[TARGET]);
	json_integer(&json, "regressions", (int64_t)gate->regressions);
	json_integer(&json, "suspects", (int64_t)gate->suspects);
	json_open(&json, "checks", '[');
	vec_for_each(finding, &gate->findings)
		finding_json(&json, finding);
	json_close(&json, ']');
	errors_json(&json, &gate->errors);
	verification_json(&json, gate->verification);
	json_close(&json, '}');
}
