/* Stands in for libFuzzer: gives a target each file of a directory, once. */
#include "storage/fs/fs.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>

static enum status replay_file(const char *path, struct arena *arena, struct error *err)
{
    struct slice bytes;
    TRY(fs_read_all(path, LIMIT_METADATA_BYTES, arena, &bytes, err));
    uint8_t *exact = arena_alloc(arena, bytes.size, err); /* so that ASan sees a read past it */
    if (exact == NULL)
        return error_status(err);
    memcpy(exact, bytes.data, bytes.size);
    fprintf(stderr, "%s\n", path);
    LLVMFuzzerTestOneInput(exact, bytes.size);
    return STATUS_OK;
}

static enum status replay(const char *directory, struct arena *arena, struct error *err)
{
    struct fs_listing listing;
    TRY(fs_list(directory, FS_NAMES, arena, &listing, err));
    if (listing.count == 0)
        return error_set(err, STATUS_NOT_FOUND, "%s holds no inputs", directory);
    for (size_t i = 0; i < listing.count; i++) {
        const char *path = arena_format(arena, err, "%s/%s", directory, listing.entries[i].name);
        TRY(path == NULL ? error_status(err) : replay_file(path, arena, err));
    }
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s DIRECTORY\n", argv[0]);
        return 2;
    }
    struct arena arena = {0};
    struct error err;
    enum status status = replay(argv[1], &arena, &err);
    if (status != STATUS_OK)
        fprintf(stderr, "%s\n", err.message);
    arena_release(&arena);
    return status == STATUS_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
