#include "base/without.h"
#include "contrib/fleet/http.h"

#define NO_FLEET WITHOUT("a fleet", "libcurl4-openssl-dev")

struct perun_error *http_open(struct http **ret)
{
	return fail(NO_FLEET);
}

void http_close(struct http *http)
{
}

struct perun_error *http_try(struct client *client, const struct request *request)
{
	return fail(NO_FLEET);
}
