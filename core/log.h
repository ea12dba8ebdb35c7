/* One line on standard error for each event. Control characters in a message are escaped, so text
 * from a table or a user cannot forge a line. Any thread may call. */
#ifndef CORE_LOG_H
#define CORE_LOG_H

#include "core/error.h"

void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void log_error(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
