#include "storage/paimon/paimon.h"

const struct table_format PAIMON_FORMAT = {.name = "paimon"};
