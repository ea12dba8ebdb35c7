#include "server/config/paths.h"

#include <stdlib.h>
#include <strings.h>

/* In place. `..` undoes the step before it, as a shell's cd does. */
static void tidy(char *path)
{
    size_t size = 0;
    struct slice rest = slice_of(path);
    for (struct slice step; slice_split(&rest, '/', &step);) {
        if (slice_is(step, "..")) {
            while (size > 0 && path[--size] != '/')
                continue;
        } else if (step.size > 0 && !slice_is(step, ".")) {
            path[size++] = '/';
            memmove(path + size, step.data, step.size);
            size += step.size;
        }
    }
    path[size == 0 ? 1 : size] = '\0';
}

enum status path_local(const char *text, const char *directory, struct arena *arena,
                       const char **out, struct error *err)
{
    const char *home = getenv("HOME");
    if (strncasecmp(text, "file:/", strlen("file:/")) == 0) {
        text += strlen("file:");
    } else if (strstr(text, "://") != NULL) {
        return error_set(err, STATUS_BAD_PARAMETER, "\"%.200s\" is not a path on this machine",
                         text);
    } else if (text[0] == '~' && (text[1] == '/' || text[1] == '\0') && home != NULL) {
        directory = home;
        text += text[1] == '/' ? 2 : 1;
    }
    char *path = arena_format(arena, err, "/%s/%s", text[0] == '/' ? "" : directory, text);
    if (path == NULL)
        return error_status(err);
    tidy(path);
    *out = path;
    return STATUS_OK;
}

enum status path_anywhere(const char *text, const char *directory, struct arena *arena,
                          const char **out, struct error *err)
{
    const char *mark = strstr(text, "://");
    struct slice scheme = slice_over(text, mark == NULL ? 0 : (size_t)(mark - text));
    if (mark == NULL || slice_is_nocase(scheme, "file"))
        return path_local(text, directory, arena, out, err);
    struct slice place = slice_of(mark + strlen("://"));
    while (slice_ends_with(place, "/"))
        place.size--;
    bool is_s3 = slice_is_nocase(scheme, "s3") || slice_is_nocase(scheme, "s3a") ||
                 slice_is_nocase(scheme, "s3n");
    if (!is_s3 || place.size == 0 || place.data[0] == '/')
        return error_set(err, STATUS_BAD_PARAMETER,
                         "\"%.200s\" is neither a directory nor s3://bucket/prefix", text);
    *out = arena_format(arena, err, "s3://%.*s", (int)place.size, (const char *)place.data);
    return *out == NULL ? error_status(err) : STATUS_OK;
}
