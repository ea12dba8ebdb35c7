#include "handlers/routes.h"

const struct route METRIC_ROUTES[] = {{0}};
