#include "handlers/routes.h"

const struct route DASHBOARD_ROUTES[] = {{0}};
