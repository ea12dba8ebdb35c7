#include "storage/hudi/hudi.h"

#include "storage/hudi/config.h"
#include "storage/hudi/refresh.h"

const struct table_format HUDI_FORMAT = {
    .name = "hudi",
    .marker = HUDI_FOLDER,
    .is_table = hudi_config_exists,
    .watched = hudi_watched,
    .refresh = hudi_refresh,
};
