/* Deletion vectors: the positions of the rows of one data file that no longer count. */
#ifndef STORAGE_PAIMON_DELETION_VECTOR_H
#define STORAGE_PAIMON_DELETION_VECTOR_H

#include "storage/fs/fs.h"

struct paimon_vector;

/* From its size, its magic and bitmap of either width, and its checksum. `*out` is NULL if the
 * vector is empty. */
MUST_CHECK enum status paimon_vector_parse(struct slice bytes, struct paimon_vector **out,
                                           struct error *err);

/* From the range that an index manifest gives. */
MUST_CHECK enum status paimon_vector_read(struct file *file, int64_t offset, int64_t length,
                                          struct arena *arena, struct paimon_vector **out,
                                          struct error *err);

bool paimon_vector_has(const struct paimon_vector *vector, int64_t position);
void paimon_vector_free(struct paimon_vector *vector); /* accepts NULL */

#endif
