#include "server/http/table_choice.h"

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
    const struct table_view *trunk = NULL;
    TRY(catalog_require(name, arena, &trunk, err));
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
