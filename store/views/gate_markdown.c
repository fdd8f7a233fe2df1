#include "base/escape.h"
#include "views/gate_view.h"
#include "views/verify_view.h"

/* Hosts limit the size of a comment. */
enum {
	MAX_ROWS = 100
};

/* As code, a name is neither markup nor a mention. Backquotes cannot hold all names in a table. */
static void write_code(FILE *out, const char *name)
{
	if (*name && !strpbrk(name, "`|")) {
		putc('`', out);
		write_printable(out, span_of(name));
		putc('`', out);
		return;
	}
	fputs("<code>", out);
	while (*name) {
		size_t plain = strcspn(name, "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~");
		write_printable(out, (struct span){ name, plain });
		if (*(name += plain))
			fprintf(out, "&#%d;", *name++);
	}
	fputs("</code>", out);
}

static void write_row(FILE *out, const struct finding *finding)
{
	struct finding_text text = finding_text(finding);
	const char *emphasis = finding->outcome == OUTCOME_FAIL ? "**" : "";
	fprintf(out, "| %s%s%s | ", emphasis, text.verdict.text, emphasis);
	write_code(out, finding->metric->of[BASE]->label);
	if (*text.unit) {
		fputs(" in ", out);
		write_code(out, text.unit);
	}
	fputs(" | ", out);
	if (finding->function)
		write_code(out, finding->function->name);
	else
		fputs("total", out);
	fprintf(out, " | %s | %s | %s | %s |\n", text.values[BASE].text, text.values[TARGET].text,
		text.growth.text, text.interval.text);
}

void gate_markdown(const struct gate *gate, FILE *out)
{
	fprintf(out, "### Perun check, %s\n\n", gate_headline(gate).text);
	write_code(out, gate->names[TARGET]);
	fputs(" against ", out);
	write_code(out, gate->names[BASE]);
	if (gate->obstacle) {
		fputs(": ", out);
		write_code(out, gate->obstacle);
	}
	putc('\n', out);
	size_t rows = 0;
	vec_for_each(finding, &gate->findings) {
		if (!finding_is_notable(finding) || ++rows > MAX_ROWS)
			continue;
		if (rows == 1)
			fputs("\n| Verdict | Metric | Function | Before | After | Change | 95% interval |\n"
			      "|---|---|---|--:|--:|--:|--:|\n",
			      out);
		write_row(out, finding);
	}
	if (rows > MAX_ROWS)
		fprintf(out, "\n%zu more rows are left out.\n", rows - MAX_ROWS);
	if (gate->verification->checks.count)
		fputs("\n| Verdict | Property |\n|---|---|\n", out);
	vec_for_each(check, &gate->verification->checks) {
		fprintf(out, check->finding.outcome == OUTCOME_FAIL ? "| **%s** | " : "| %s | ",
			property_verdict(check->finding.outcome));
		write_code(out, property_title(check->property));
		fputs(" |\n", out);
	}
}
