#include "handlers/routes.h"

const struct route FILE_ROUTES[] = {{0}};
