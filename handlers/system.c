#include "handlers/routes.h"

const struct route SYSTEM_ROUTES[] = {{0}};
