#include "storage/hudi/holds.h"

enum status hudi_hold(struct hudi_holds *holds, const char *kind, struct slice identity,
                      lru_builder *build, void *context, const void **thing, struct error *err)
{
    if (identity.size == 0)
        return build(context, holds->arena, thing, err);
    struct buffer key = {0};
    struct lru_item *item = NULL;
    buffer_add_text(&key, "hudi ");
    buffer_add_sized(&key, slice_of(kind));
    buffer_add(&key, identity);
    enum status status = buffer_check(&key, err);
    if (status == STATUS_OK)
        status =
            lru_get(buffer_slice(&key), build, context, holds->arena->budget, &item, thing, err);
    buffer_release(&key);
    TRY(status);
    /* Only now: the builder may have added to the same holds. */
    struct lru_item **slot = vector_push(&holds->items, sizeof *slot, holds->arena, err);
    if (slot == NULL) {
        lru_release(item);
        return error_status(err);
    }
    *slot = item;
    return STATUS_OK;
}

static enum status build_schema(void *json, struct arena *arena, const void **thing,
                                struct error *err)
{
    const struct avro_schema *schema = NULL;
    TRY(avro_schema_parse(*(struct slice *)json, arena, &schema, err));
    if (avro_schema_type(schema)->kind != TYPE_STRUCT)
        return error_set(err, STATUS_CORRUPT, "the Avro schema is not a record");
    *thing = schema;
    return STATUS_OK;
}

enum status hudi_hold_schema(struct hudi_holds *holds, struct slice json,
                             const struct avro_schema **out, struct error *err)
{
    const void *thing = NULL;
    TRY(hudi_hold(holds, "schema", json, build_schema, &json, &thing, err));
    *out = thing;
    return STATUS_OK;
}

void hudi_holds_release(struct hudi_holds *holds)
{
    struct lru_item **items = holds->items.items;
    for (size_t i = 0; i < holds->items.count; i++)
        lru_release(items[i]);
    holds->items = (struct vector){0};
}
