/* Apache Hudi tables. The only header of this folder that others include. */
#ifndef STORAGE_HUDI_HUDI_H
#define STORAGE_HUDI_HUDI_H

#include "storage/table/format.h"

extern const struct table_format HUDI_FORMAT;

#endif
