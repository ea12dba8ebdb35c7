#include "handlers/routes.h"

const struct route LOOKUP_ROUTES[] = {{0}};
