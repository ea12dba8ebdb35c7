/* The table formats that this program reads. */
#ifndef STORAGE_TABLE_FORMATS_H
#define STORAGE_TABLE_FORMATS_H

#include "storage/table/format.h"

/* Ends with NULL. */
extern const struct table_format *const TABLE_FORMATS[];

/* By name in any letter case, or NULL. */
const struct table_format *table_format_find(const char *name);

#endif
