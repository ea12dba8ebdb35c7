#include "handlers/routes.h"

const struct route READY_ROUTES[] = {{0}};
