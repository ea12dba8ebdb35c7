#include "handlers/routes.h"

const struct route LINEAGE_ROUTES[] = {{0}};
