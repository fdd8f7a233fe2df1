/* Renames between two commits of a real repository, made in the working directory. */
#include "engine/git_renames.h"

#include <stdio.h>

#include "base/child.h"
#include "tests/unit/unit.h"

#define GIT(...)                                                                                   \
	do {                                                                                       \
		SCOPED_VEC byte_vec output_ = { 0 };                                               \
		assert_ok(child_capture((const char *[]){ "git", "-c", "user.name=test", "-c",     \
							  "user.email=test@example.invalid", "-c", \
							  "commit.gpgsign=false", __VA_ARGS__,     \
							  NULL },                                  \
					&output_));                                                \
	} while (0)

#define SUM \
	"{ long s = 0; for (int i = 0; i < n; i++) s += v[i] * 3; report(\"}\", s); return s; }\n"
#define SCAN "{ while (*text == ' ') text++; /* { */ count_word(text); return text; }\n"
#define LOOP(work) "{ long s = 0; for (int i = 0; i < n; i++) " work "; return s; }\n"

static void commit(const char *a, const char *b)
{
	const char *files[][2] = { { "a.c", a }, { "b.cc", b } };
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		FILE *file = fopen(files[i][0], "w");
		assert_non_null(file);
		fputs(files[i][1], file);
		fclose(file);
		GIT("add", files[i][0]);
	}
	GIT("commit", "--allow-empty", "-m", "Change");
}

static void expect(const char *base, const char *expected)
{
	SCOPED(rename_hints) hints = { 0 };
	char text[200] = "";
	assert_ok(git_find_renames(base, "HEAD", &hints));
	vec_for_each(hint, &hints.all)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s>%s ", hint->old_name,
			 hint->new_name);
	assert_string_equal(text, expected);
}

static int make_repository(void **state)
{
	(void)state;
	unsetenv("GIT_DIR");
	unsetenv("GIT_INDEX_FILE");
	char directory[] = "repository-XXXXXX";
	if (!mkdtemp(directory) || chdir(directory))
		return -1;
	GIT("init");
	return 0;
}

TEST(renamed_and_moved)
{
	commit("long sum(int *v, int n)" SUM "char *scan(char *text)" SCAN, "");
	commit("PRINTF(1, 2) static long\ntotal(int *v, int n) __acquires(lock)\n" SUM,
	       "namespace a { char *Lexer::scan(char *text) const noexcept(true)" SCAN "}");
	expect("HEAD~1", "sum>total scan>scan ");
	expect("no-such-commit", "");
}

TEST(renamed_and_edited)
{
	commit("int a(int n) { prepare(n); first_step(n); second_step(n); return a(n - 1); }",
	       "Old::Old(char *text) : size{ 1 }, at(2) " SCAN);
	commit("int b(int n) {\n\tprepare(n);\n\tfirst_step(n);\n\tother(n);\n\treturn b(n - 1);\n}",
	       "New::New(char *text) : size{ 1 }, at(2) " SCAN);
	expect("HEAD~1", "a>b Old>New ");
}

TEST(replacements_do_not_pair)
{
	commit("long sum(int *v, int n)" SUM "int zero(void) { return 0; }",
	       "long kept(int n)" LOOP("s++") "long mix(int n)" LOOP("s ^= s * 31 + i"));
	commit("char *scan(char *text)" SCAN "int none(void) { return 0; }",
	       "long kept(int n)" LOOP("s++") "long root(int n)" LOOP("s += sqrt(i)"));
	expect("HEAD~1", "");
}

TEST(twins_do_not_pair)
{
	commit("long sum(int *v, int n)" SUM, "");
	commit("long one(int *v, int n)" SUM "long two(int *v, int n)" SUM, "");
	expect("HEAD~1", "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(renamed_and_moved),
		cmocka_unit_test(renamed_and_edited),
		cmocka_unit_test(replacements_do_not_pair),
		cmocka_unit_test(twins_do_not_pair),
	};
	return cmocka_run_group_tests(tests, make_repository, NULL);
}
