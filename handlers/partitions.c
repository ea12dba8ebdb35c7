#include "handlers/routes.h"

const struct route PARTITION_ROUTES[] = {{0}};
