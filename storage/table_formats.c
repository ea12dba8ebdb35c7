#include "storage/table_formats.h"

#include "storage/hudi/hudi.h"
#include "storage/paimon/paimon.h"

const struct table_format *const TABLE_FORMATS[] = {&HUDI_FORMAT, &PAIMON_FORMAT, NULL};

const struct table_format *table_format_find(const char *name)
{
    const struct table_format *const *format = TABLE_FORMATS;
    while (*format != NULL && !slice_is_nocase(slice_of(name), (*format)->name))
        format++;
    return *format;
}
