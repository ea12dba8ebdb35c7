#include "storage/hudi/hudi.h"

const struct table_format HUDI_FORMAT = {.name = "hudi"};
