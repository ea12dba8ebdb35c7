/* Things from core/lru.h that are released together. Belongs to one thread at a time. */
#ifndef STORAGE_HUDI_HOLDS_H
#define STORAGE_HUDI_HOLDS_H

#include "core/lru.h"
#include "storage/formats/avro.h"

/* Set `arena` and zero the rest. */
struct hudi_holds {
    struct arena *arena;
    struct vector items;
};

/* The thing of this kind for the content that `identity` names. Without an identity it is built
 * in the arena and not shared. */
MUST_CHECK enum status hudi_hold(struct hudi_holds *holds, const char *kind, struct slice identity,
                                 lru_builder *build, void *context, const void **thing,
                                 struct error *err);

/* Each schema's text is parsed once, however many commits and blocks repeat it. */
MUST_CHECK enum status hudi_hold_schema(struct hudi_holds *holds, struct slice json,
                                        const struct avro_schema **out, struct error *err);

/* It can be used again. */
void hudi_holds_release(struct hudi_holds *holds);

#endif
