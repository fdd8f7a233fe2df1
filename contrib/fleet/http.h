/* One exchange with a server, through libcurl. */
#pragma once

#include "contrib/fleet/client.h"

struct perun_error *http_open(struct http **ret) MUST_CHECK;
void http_close(struct http *http);

/** Send @request once. After a failure, @client tells whether another try might succeed. */
struct perun_error *http_try(struct client *client, const struct request *request) MUST_CHECK;
