/* Enters generated code 7 times, by a jump from code that has neither a symbol nor an unwind entry.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
	static const unsigned char nop_and_return[] = { 0x90, 0xc3 };
	void *code = mmap(NULL, sizeof(nop_and_return), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = code == MAP_FAILED ? NULL : fopen(path, "w");
	if (!map)
		return 1;
	memcpy(code, nop_and_return, sizeof(nop_and_return));
	fprintf(map, "%lx %zx generated\n", (unsigned long)code, sizeof(nop_and_return));
	fclose(map);
	puts(path);

	void (*trampoline)(void *);
	__asm__(".pushsection .trampoline, \"ax\"\n"
		"1: jmp *%%rdi\n"
		".popsection\n"
		"lea 1b(%%rip), %0"
		: "=r"(trampoline));
	for (int i = 0; i < 7; i++)
		trampoline(code);
	return 0;
}
