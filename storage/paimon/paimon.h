/* Apache Paimon tables. The only header of this folder that others include. */
#ifndef STORAGE_PAIMON_PAIMON_H
#define STORAGE_PAIMON_PAIMON_H

#include "storage/table/format.h"

extern const struct table_format PAIMON_FORMAT;

#endif
