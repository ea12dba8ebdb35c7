#include "handlers/routes.h"

const struct route RECORD_ROUTES[] = {{0}};
