/* Loads, runs and unloads each library in turn, and prints where it was. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void (*entry)(void) = library ? dlsym(library, "entry") : NULL;
		if (!entry)
			return 1;
		printf("%p\n", entry);
		entry();
		dlclose(library);
	}
	return 0;
}
