/* The token file: on each line a token and then its scopes. # begins a comment. */
#ifndef SERVER_CONFIG_TOKENS_H
#define SERVER_CONFIG_TOKENS_H

#include "core/settings.h"

/* Reads `service.token_file` into `service.tokens`. Errors give the line, and never a word of it,
 * since any might be a token. */
MUST_CHECK enum status tokens_read(struct settings *settings, struct error *err);

#endif
