#include "handlers/routes.h"

const struct route CONSUMER_ROUTES[] = {{0}};
