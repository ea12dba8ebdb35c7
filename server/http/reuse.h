/* Replies that a handler allowed to be sent again: see reply_allow_reuse. Each thread keeps a few
 * of its own until it ends. They are found by the request's target and the view's generation. */
#ifndef SERVER_HTTP_REUSE_H
#define SERVER_HTTP_REUSE_H

#include "handlers/request.h"

/* Fills a fresh reply, or returns false. */
bool reuse_find(const char *target, uint64_t generation, struct reply *reply);

/* May do nothing. */
void reuse_keep(const char *target, uint64_t generation, const struct reply *reply);

#endif
