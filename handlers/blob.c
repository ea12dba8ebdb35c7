#include "handlers/routes.h"

const struct route BLOB_ROUTES[] = {{0}};
