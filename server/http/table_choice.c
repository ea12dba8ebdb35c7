#include "server/http/table_choice.h"

#include "core/text.h"

static enum status name_nearest(const char *name, struct table_views views, struct arena *arena,
                                struct error *err)
{
    struct vector names = {0};
    for (size_t i = 0; i < views.count; i++) {
        if (views.items[i]->is_served)
            TRY(vector_push_text(&names, views.items[i]->table.name, arena, err));
    }
    const char *nearest = text_nearest(name, vector_strings(&names));
    if (nearest != NULL)
        return error_set(err, STATUS_UNKNOWN_TABLE,
                         "there is no table \"%.200s\"; did you mean \"%.200s\"?", name, nearest);
    return error_set(err, STATUS_UNKNOWN_TABLE,
                     "there is no table \"%.200s\"; /v1/tables lists those that there are", name);
}

static enum status refuse_table(const char *name, struct arena *arena, struct error *err)
{
    struct table_views views;
    TRY(catalog_list(arena, &views, err));
    enum status status = name_nearest(name, views, arena, err);
    catalog_release_all(&views);
    return status;
}

static enum status refuse_branch(const struct table_view *trunk, const char *branch,
                                 struct arena *arena, struct error *err)
{
    struct strings known = trunk->description.branches;
    if (!trunk->table.format->has_branches)
        return error_set(err, STATUS_UNSUPPORTED,
                         "a %s table has no branches; leave out the parameter branch",
                         trunk->table.format->name);
    if (trunk->status == TABLE_LOADING || strings_find(known, branch) < known.count)
        return error_set(err, STATUS_BUSY, "table %.200s is loading; try again", trunk->table.name);
    const char *others = strings_join(known, ", ", arena, err);
    if (others == NULL)
        return error_status(err);
    return error_set(err, STATUS_NOT_FOUND,
                     "table %.100s has no branch \"%.100s\"; it has main%s%s", trunk->table.name,
                     branch, known.count > 0 ? ", " : "", others);
}

enum status table_choice_find(const char *name, const char *branch, struct arena *arena,
                              const struct table_view **out, struct error *err)
{
    const struct table_view *trunk = catalog_find(name, NULL);
    if (trunk == NULL && !catalog_progress().is_done)
        return error_set(err, STATUS_BUSY,
                         "the first scan has not found a table \"%.200s\" yet; try again", name);
    if (trunk == NULL) /* the scan may have found it and ended between the two looks */
        trunk = catalog_find(name, NULL);
    if (trunk == NULL || !trunk->is_served) {
        catalog_release(trunk);
        return refuse_table(name, arena, err);
    }
    if (branch == NULL || branch[0] == '\0' ||
        (trunk->table.format->has_branches && strcmp(branch, "main") == 0)) {
        *out = trunk;
        return STATUS_OK;
    }
    *out = catalog_find(name, branch);
    enum status status = *out == NULL ? refuse_branch(trunk, branch, arena, err) : STATUS_OK;
    catalog_release(trunk);
    return status;
}
