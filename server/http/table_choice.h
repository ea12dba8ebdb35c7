/* The view that a path's {table} and the parameter `branch` name. */
#ifndef SERVER_HTTP_TABLE_CHOICE_H
#define SERVER_HTTP_TABLE_CHOICE_H

#include "storage/cache/catalog.h"

/* `branch` may be NULL. STATUS_BUSY while a scan may still find it. The caller releases `*out`. */
MUST_CHECK enum status table_choice_find(const char *name, const char *branch, struct arena *arena,
                                         const struct table_view **out, struct error *err);

#endif
