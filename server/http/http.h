/* The HTTP server: a small pool of threads on epoll, which never block. */
#ifndef SERVER_HTTP_HTTP_H
#define SERVER_HTTP_HTTP_H

#include "core/settings.h"
#include "server/config/address.h"

/* Takes the address of `service.listen`, so that a port in use stops the start before anything
 * else happens, and gives it back with the port that it got. Clients wait until http_start. */
MUST_CHECK enum status http_listen(const struct settings *settings, struct address *out,
                                   struct error *err);

/* With TLS, tls_load comes first. */
MUST_CHECK enum status http_start(const struct settings *settings, struct error *err);

/* Answers held requests, gives running ones a moment, cancels the rest, and ends every thread.
 * Also undoes a start that failed or never came. */
void http_stop(void);

#endif
