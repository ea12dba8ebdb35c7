/* A directory that lasts for one command. */
#ifndef SERVER_SCRATCH_H
#define SERVER_SCRATCH_H

#include "core/arena.h"

/* Under $TMPDIR, for this user alone. */
MUST_CHECK enum status scratch_make(struct arena *arena, const char **out, struct error *err);

/* With all that is in it. Accepts NULL. */
void scratch_remove(const char *directory);

#endif
