/* The configuration file. */
#ifndef SERVER_CONFIG_FILE_H
#define SERVER_CONFIG_FILE_H

#include "core/settings.h"

/* Applies the file at this absolute path. Errors name it, and the line. */
MUST_CHECK enum status config_file_apply(const char *path, struct settings *settings,
                                         struct error *err);

#endif
