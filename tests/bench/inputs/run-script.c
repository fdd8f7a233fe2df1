/* Runs its argument with Duktape, the JavaScript interpreter, and prints the result. */
#include <stdio.h>

#include <duktape.h>

int main(int argc, char **argv)
{
	duk_context *context = duk_create_heap_default();
	int failed = argc != 2 || duk_peval_string(context, argv[1]);
	puts(duk_safe_to_string(context, -1));
	duk_destroy_heap(context);
	return failed;
}
