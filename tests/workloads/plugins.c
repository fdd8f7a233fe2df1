/* Opens each library that is named, calls its run(), and closes it. It prints where run() was. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **words)
{
	for (int i = 1; i < count; i++) {
		void *library = dlopen(words[i], RTLD_LAZY);
		void (*run)(void) = (void (*)(void))dlsym(library, "run");
		if (!run)
			return 1;
		printf("%p\n", (void *)run);
		run();
		dlclose(library);
	}
	return 0;
}
