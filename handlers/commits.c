#include "handlers/routes.h"

const struct route COMMIT_ROUTES[] = {{0}};
