#include "handlers/routes.h"

const struct route SPLIT_ROUTES[] = {{0}};
