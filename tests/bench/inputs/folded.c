/*
 * folded N: grow a call tree of N stacks over a fixed call graph. Write it as a.folded and, with
 * planted differences, as b.folded, and list those in truth.tsv.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	FUNCS = 20000,
	FAN = 8,
	MAX_DEPTH = 100,
	NAME = 64
};
enum {
	INNER,
	SAME,
	NEW,
	MISSING,
	CHANGED
};
static const char *const kinds[] = { "", "", "new", "missing", "changed" };
static struct node {
	int child[FAN], parent, func, depth, kind;
} * tree;
static char names[FUNCS][NAME];
static int callee[FUNCS][FAN], nodes = 1;
static FILE *out_a, *out_b, *truth;

static unsigned rnd(unsigned n)
{
	static unsigned long long x = 1;
	x = x * 6364136223846793005ULL + 1442695040888963407ULL;
	return (x >> 33) % n;
}

static int geometric(int mean)
{
	int n = 1;
	while (rnd(mean) && n < 12)
		n++;
	return n;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void make_call_graph(void)
{
	static const char *const word[3][8] = {
		{ "net", "db", "http", "json", "gc", "sched", "cache", "io" },
		{ "parse", "visit", "emit", "find", "merge", "encode", "flush", "get" },
		{ "node", "table", "request", "buffer", "index", "packet", "key", "row" },
	};
	for (int f = 0; f < FUNCS; f++) {
		unsigned r = rnd(512);
		snprintf(names[f], NAME, "%s::%s_%s_%04x%s", word[0][r & 7], word[1][r >> 3 & 7],
			 word[2][r >> 6], f, f % 16 ? "" : "<char const*, int>");
	}
	qsort(names, FUNCS, NAME, by_name);
	/* Callees ascend by name.  One in four is a utility that many share. */
	for (int f = 0; f < FUNCS; f++)
		for (int k = 0; k < FAN; k++)
			callee[f][k] =
				k * (FUNCS / FAN) + (rnd(4) ? rnd(FUNCS / FAN) : rnd(25) * 100);
}

static int descend(int n, int steps)
{
	while (steps-- > 0 && tree[n].depth < MAX_DEPTH) {
		int k = (tree[n].func + geometric(2)) % FAN;
		if (!tree[n].child[k]) {
			tree[nodes] = (struct node){ .parent = n,
						     .depth = tree[n].depth + 1,
						     .func = callee[tree[n].func][k] };
			tree[n].child[k] = nodes++;
		}
		n = tree[n].child[k];
	}
	return n;
}

static void emit(int n, int len)
{
	static char path[(MAX_DEPTH + 1) * NAME];
	int kind = tree[n].kind;

	if (n)
		len += sprintf(path + len, "%s%s", len ? ";" : "", names[tree[n].func]);
	if (kind != INNER) {
		unsigned a = kind == SAME ? 20000 / (1 + rnd(20000)) : 200 + rnd(800), b = a;
		if (kind == NEW)
			a = 0;
		else if (kind == MISSING)
			b = 0;
		else if (kind == CHANGED)
			b = rnd(2) ? a * 4 : a / 4;
		if (a)
			fprintf(out_a, "%s %u\n", path, a);
		if (b)
			fprintf(out_b, "%s %u\n", path, b);
		if (a != b)
			fprintf(truth, "%s\t%u\t%u\t%s\n", kinds[kind], a, b, path);
	}
	for (int k = 0; k < FAN; k++)
		if (tree[n].child[k])
			emit(tree[n].child[k], len);
}

int main(int argc, char **argv)
{
	int want = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;
	if (want < 1000)
		return 2;

	int planted = want / 1000, total = want + planted;
	int *leaf = calloc(total, sizeof *leaf), limit = total * 8;

	tree = calloc(limit, sizeof *tree);
	out_a = fopen("a.folded", "w");
	out_b = fopen("b.folded", "w");
	truth = fopen("truth.tsv", "w");
	if (!leaf || !tree || !out_a || !out_b || !truth)
		return 1;
	make_call_graph();
	/* After some seed stacks, each stack branches off near the end of an older one. */
	for (int have = 0; have < total;) {
		int n = 0, steps = 8 + rnd(45);
		if (nodes > limit - MAX_DEPTH)
			return 1;
		if (have && have > want / 2000) {
			n = leaf[rnd(have)];
			steps = geometric(4) + (30 - tree[n].depth) / 16;
			for (int up = geometric(4); up > 0 && tree[n].depth > 1; up--)
				n = tree[n].parent;
		}
		n = descend(n, steps);
		if (tree[n].kind == INNER) {
			tree[n].kind = SAME;
			leaf[have++] = n;
		}
	}
	for (int i = 0; i < 3 * planted; i++)
		tree[leaf[i * 333]].kind = NEW + i % 3;
	emit(0, 0);
	return fclose(out_a) || fclose(out_b) || fclose(truth);
}
