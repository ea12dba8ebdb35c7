#include "handlers/routes.h"

const struct route BUCKET_ROUTES[] = {{0}};
