/* A reply's body on its way from a worker to the client, a part at a time. */
#ifndef SERVER_HTTP_STREAM_H
#define SERVER_HTTP_STREAM_H

#include "server/http/exchange.h"

/* On the worker: this is `reply->flush`. The first call resumes the connection. */
MUST_CHECK enum status stream_flush(struct reply *reply, struct error *err);
/* On the worker, after the handler, if the stream has begun. A failure breaks the reply off. */
void stream_end(struct exchange *exchange, enum status status);

/* In the pool. NULL without memory. */
struct MHD_Response *stream_response(struct exchange *exchange);

/* On any thread: sets `cancelled`, and wakes a worker that waits for the client. */
void stream_cancel(struct exchange *exchange);

#endif
