/*
 * Control flow of every shape, for "perun cc". Each TICK counts itself in the plain way, and the
 * program prints how often that was on each line. It takes the name of a scene.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#define TICK ((void)ticks[__LINE__]++)
#define FORK(bit) (value >> (bit)&1 ? (void)(sink += bit) : (void)(other ^= bit))

static volatile long ticks[200], sink, other;
static jmp_buf escape;

static APART void choose(unsigned value)
{
	if (value % 10 == 0)
		TICK; /* rare */
	else
		sink++; /* usual */
	switch (value % 7) {
	case 0:
	case 3:
		other++;
		break;
	case 1:
		TICK;
		/* fall through */
	case 5:
		sink--;
	}
}

/* 2^24 paths. */
static APART void fan_out(unsigned value)
{
	FORK(0), FORK(1), FORK(2), FORK(3), FORK(4), FORK(5), FORK(6), FORK(7);
	FORK(8), FORK(9), FORK(10), FORK(11), FORK(12), FORK(13), FORK(14), FORK(15);
	FORK(16), FORK(17), FORK(18), FORK(19), FORK(20), FORK(21), FORK(22), FORK(23);
	TICK;
}

static APART void enter_sideways(unsigned value)
{
	if (value & 1)
		goto middle;
	while (value % 5) {
		TICK;
	middle:
		other += value++;
	}
}

static APART void interpret(const char *code)
{
	static void *const targets[] = { &&stop, &&add, &&twice };
	if (sink & 1)
		goto add;
	goto *targets[*code++ - '0'];
twice:
	TICK;
add:
	sink += 3;
	goto *targets[*code++ - '0'];
stop:
	TICK;
}

static APART void nest(int size)
{
	for (int i = 0; i < size; i++) {
		for (int j = 0; j < i; j++) {
			if (j == 5)
				break;
			if (j & 1)
				continue;
			TICK;
		}
	}
}

static APART void leave(int how)
{
	TICK;
	if (how == 1)
		longjmp(escape, 1);
	if (how == 2)
		exit(0);
	if (how == 3)
		raise(SIGKILL);
}

static APART void pass_through(int how)
{
	TICK;
	leave(how);
	if (ticks[0])
		return;
	TICK;
}

static APART void catch_jumps(void)
{
	for (volatile int i = 0; i < 30; i++) {
		if (setjmp(escape))
			TICK;
		else
			pass_through(i % 3 == 0);
	}
}

static long is_odd(long number);

static APART long is_even(long number)
{
	return number ? is_odd(number - 1) : sink * 0 + 1;
}

static APART long is_odd(long number)
{
	return number ? is_even(number - 1) : sink * 0;
}

static void print_ticks(void)
{
	for (int line = 0; line < 200; line++)
		if (ticks[line])
			printf("%d %ld\n", line, ticks[line]);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	atexit(print_ticks);
	for (unsigned i = 0; i < 1000; i++) {
		choose(strcmp(scene, "tens") ? i : 10 * i);
		fan_out(i * 2654435761U);
		enter_sideways(i);
		interpret(&"1221120"[i % 6]);
		nest((int)i % 9);
	}
	if (!strcmp(scene, "jumps"))
		catch_jumps();
	if (!strcmp(scene, "exit") || !strcmp(scene, "kill"))
		pass_through(*scene == 'e' ? 2 : 3);
	if (!strcmp(scene, "tail-calls"))
		return !is_even(10000000 + 2 * argc - 4);
	return 0;
}
