/* The token file: on each line a token and then its scopes. # begins a comment. */
#ifndef SERVER_CONFIG_TOKENS_H
#define SERVER_CONFIG_TOKENS_H

#include "core/settings.h"

/* Reads `token_file` into `tokens`. Errors give the line, and never a word of it,
 * since any might be a token. */
MUST_CHECK enum status tokens_read(struct service_settings *service, struct arena *arena,
                                   struct error *err);

#endif
