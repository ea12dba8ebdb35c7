#include "handlers/routes.h"

static enum status handle_health(const struct request *request, struct reply *reply,
                                 struct error *err)
{
    (void)request, (void)err;
    buffer_add_text(&reply->body, "{\"status\":\"ok\",\"version\":\"" TIDEMARK_VERSION "\"}");
    return STATUS_OK;
}

static enum status handle_readiness(const struct request *request, struct reply *reply,
                                    struct error *err)
{
    (void)request, (void)err;
    struct scan_progress progress = catalog_progress();
    if (progress.is_done) {
        buffer_add_text(&reply->body, "{\"ready\":true");
    } else {
        reply_begin_problem(reply, STATUS_BUSY, "the first scan is still running; try again");
        buffer_add_text(&reply->body, ",\"ready\":false");
    }
    buffer_format(&reply->body, ",\"tables_found\":%zu,\"tables_read\":%zu}", progress.found,
                  progress.finished);
    return STATUS_OK;
}

const struct route SYSTEM_ROUTES[] = {
    {"GET", "/healthz", SCOPE_NONE, LANE_POOL, "", handle_health},
    {"GET", "/readyz", SCOPE_NONE, LANE_POOL, "", handle_readiness},
    {0},
};
