#include "base/escape.h"
#include "views/gate_view.h"
#include "views/verify_view.h"

static void write_part(FILE *out, const char *before, const char *text, const char *after)
{
	if (!*text)
		return;
	fputs(before, out);
	write_xml_text(out, span_of(text));
	fputs(after, out);
}

static void write_change(FILE *out, const struct finding *finding)
{
	struct finding_text text = finding_text(finding);
	fprintf(out, "%s: %s to %s", text.verdict.text, text.values[BASE].text,
		text.values[TARGET].text);
	write_part(out, " ", text.unit, "");
	fprintf(out, ", %s (threshold %g%%)", text.growth.text, 100 * finding->threshold);
}

static void write_property(FILE *out, const struct property_finding *finding)
{
	write_part(out, "    <testcase classname=\"perun.properties\" name=\"",
		   property_title(finding->property), "\">");
	if (finding->outcome == OUTCOME_FAIL)
		write_part(out, "<failure message=\"violated: ", finding->property->formula,
			   "\"/>");
	write_part(out, "<skipped message=\"", finding->reason ? finding->reason : "", "\"/>");
	fputs("</testcase>\n", out);
}

/* Hosts follow a case by its name, so that holds no figure. */
static void write_case(FILE *out, const struct finding *finding)
{
	static const char *const elements[] = { NULL, "skipped", "failure" };
	const struct function *function = finding->function;
	fputs("    <testcase classname=\"perun", out);
	write_part(out, ".", finding->metric->of[BASE]->label, "");
	fputs("\" name=\"", out);
	write_part(out, "", finding->error_kind ? finding->error_kind : "", " at ");
	write_part(out, "", function ? function->name : "(total)", "");
	write_part(out, " in ", function ? function->file : "", "");
	write_part(out, " (", function ? function->object : "", ")");
	fputs("\">", out);
	const char *element = elements[finding->outcome];
	if (element) {
		fprintf(out, "<%s message=\"", element);
		write_change(out, finding);
		fputs("\"/>", out);
	}
	fputs("<system-out>", out);
	write_change(out, finding);
	fputs("</system-out></testcase>\n", out);
}

void gate_junit(const struct gate *gate, FILE *out)
{
	size_t counts[OUTCOME_FAIL + 1] = { [OUTCOME_INCONCLUSIVE] = gate->obstacle != NULL };
	vec_for_each(finding, &gate->findings)
		counts[finding->outcome]++;
	vec_for_each(check, &gate->verification->checks)
		counts[check->finding.outcome]++;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"  <testsuite name=\"perun check\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n",
		gate->findings.count + gate->verification->checks.count + (gate->obstacle != NULL),
		counts[OUTCOME_FAIL], counts[OUTCOME_INCONCLUSIVE]);
	write_part(out, "    <testcase classname=\"perun\" name=\"comparison\"><skipped message=\"",
		   gate->obstacle ? gate->obstacle : "", "\"/></testcase>\n");
	vec_for_each(finding, &gate->findings)
		write_case(out, finding);
	vec_for_each(check, &gate->verification->checks)
		write_property(out, &check->finding);
	fputs("  </testsuite>\n</testsuites>\n", out);
}
