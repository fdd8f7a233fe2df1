/* Symbols that are hard to name. Tests link it with twin.c and make up the samples. */
#include <stdio.h>
#include <stdlib.h>

void call_other_twin(void);

static void twin(void)
{
	puts("in names.c");
}

_Noreturn void give_up(void)
{
	abort();
}

/* The call is its last instruction, so that returns into the next function. */
void ends_in_call(void)
{
	give_up();
}

void bystander(void)
{
}

void rust_legacy(void) __asm__("_ZN4demo6parser5parse17h0123456789abcdefE");
void rust_legacy(void)
{
}

void rust_trait(void) __asm__("_ZN4demo13Pair$LT$T$GT$4swap17hfedcba9876543210E");
void rust_trait(void)
{
}

void rust_v0(void) __asm__("_RNvNtCs1234_4demo5lexer4scan");
void rust_v0(void)
{
}

void not_mangled(void) __asm__("_Zebra");
void not_mangled(void)
{
}

int main(void)
{
	twin();
	call_other_twin();
	return 0;
}
