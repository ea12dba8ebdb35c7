/* A request's body, under limits.body_bytes both as sent and as decompressed. */
#ifndef SERVER_HTTP_BODY_H
#define SERVER_HTTP_BODY_H

#include "server/http/exchange.h"

/* Whether the headers announce one. */
bool body_is_announced(const struct exchange *exchange);

/* Judges it by its headers. STATUS_UNSUPPORTED for an unknown Content-Encoding. */
MUST_CHECK enum status body_admit(struct exchange *exchange, struct error *err);

/* Takes a part as it arrives. A fault goes to `exchange->failure`, and later parts are dropped.
 * False if the client is too slow, or goes on far past a fault, and is to be cut off. */
bool body_receive(struct exchange *exchange, struct slice part);

/* Undoes the Content-Encoding, if that is still to do. */
MUST_CHECK enum status body_decode(struct exchange *exchange, struct error *err);

#endif
