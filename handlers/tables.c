#include "handlers/routes.h"

const struct route TABLE_ROUTES[] = {{0}};
