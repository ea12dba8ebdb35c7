#include "handlers/routes.h"

const struct route CHANGE_ROUTES[] = {{0}};
