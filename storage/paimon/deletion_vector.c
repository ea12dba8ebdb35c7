#include "storage/paimon/deletion_vector.h"

#include "core/cursor.h"
#include "core/limits.h"

#include <roaring/roaring.h>
#include <zlib.h>

#define MAGIC_32 0x5E43F2D0U
#define MAGIC_64 0xD1D33964U
#define FRAME_BYTES 8 /* the size before and the checksum after */

/* The portable Roaring format. */
#define COOKIE_WITHOUT_RUNS 12346U
#define COOKIE_WITH_RUNS 12347U
#define CONTAINER_VALUES 65536U
#define ARRAY_MAX_VALUES 4096U
#define OFFSETS_MIN_CONTAINERS 4U

static bool runs_are_valid(struct cursor *in, uint32_t cardinality)
{
    uint64_t runs = cursor_le(in, 2);
    uint64_t next = 0;
    uint64_t total = 0;
    for (uint64_t i = 0; i < runs && !in->failed; i++) {
        uint64_t start = cursor_le(in, 2);
        uint64_t length = cursor_le(in, 2) + 1;
        if (start < next || start + length > CONTAINER_VALUES)
            return false;
        next = start + length;
        total += length;
    }
    return total == cardinality;
}

static bool array_is_valid(struct cursor *in, uint32_t cardinality)
{
    uint64_t next = 0;
    for (uint32_t i = 0; i < cardinality; i++) {
        uint64_t value = cursor_le(in, 2);
        if (value < next)
            return false;
        next = value + 1;
    }
    return true;
}

static bool bits_are_valid(struct cursor *in, uint32_t cardinality)
{
    uint32_t total = 0;
    for (uint32_t i = 0; i < CONTAINER_VALUES / 64; i++)
        total += (uint32_t)__builtin_popcountll(cursor_le64(in));
    return total == cardinality;
}

/* The library trusts the order and counts of what it is given, so they are checked here. The input
 * must be one bitmap and nothing more. */
static bool bitmap_is_valid(struct cursor in)
{
    uint32_t cookie = cursor_le32(&in);
    bool has_runs = (cookie & 0xFFFF) == COOKIE_WITH_RUNS;
    uint32_t count = has_runs ? (cookie >> 16) + 1 : cursor_le32(&in);
    if ((!has_runs && cookie != COOKIE_WITHOUT_RUNS) || count > CONTAINER_VALUES)
        return false;
    struct slice run_flags = cursor_bytes(&in, has_runs ? (count + 7) / 8 : 0);
    struct cursor heads = cursor_part(&in, 4 * (uint64_t)count);
    if (!has_runs || count >= OFFSETS_MIN_CONTAINERS)
        cursor_bytes(&in, 4 * (uint64_t)count);
    uint64_t next_key = 0;
    for (uint32_t i = 0; i < count && !in.failed; i++) {
        uint64_t key = cursor_le(&heads, 2);
        uint32_t cardinality = (uint32_t)cursor_le(&heads, 2) + 1;
        bool is_runs = has_runs && (run_flags.data[i / 8] >> i % 8 & 1) != 0;
        bool is_valid = is_runs                           ? runs_are_valid(&in, cardinality)
                        : cardinality <= ARRAY_MAX_VALUES ? array_is_valid(&in, cardinality)
                                                          : bits_are_valid(&in, cardinality);
        if (!is_valid || key < next_key)
            return false;
        next_key = key + 1;
    }
    return !in.failed && cursor_left(&in) == 0;
}

enum status paimon_vector_parse(struct slice bytes, struct paimon_vector **out, struct error *err)
{
    *out = NULL;
    struct cursor frame = cursor_over(bytes);
    struct cursor in = cursor_part(&frame, cursor_be32(&frame));
    uint32_t checksum = cursor_be32(&frame);
    if (frame.failed)
        return error_set(err, STATUS_CORRUPT, "a deletion vector is cut short");
    if (crc32_z(0, in.data, in.size) != checksum)
        return error_set(err, STATUS_CORRUPT, "a deletion vector fails its checksum");
    uint32_t magic = cursor_be32(&in);
    if (magic == MAGIC_64) {
        /* One bitmap for each upper half of the positions. */
        uint64_t count = cursor_le64(&in);
        if (count == 0 && !in.failed)
            return STATUS_OK;
        if (count > 1 || cursor_le32(&in) != 0)
            return error_set(err, STATUS_LIMIT, "a deletion vector has positions beyond 2^32");
    } else if (magic != MAGIC_32) {
        return error_set(err, STATUS_CORRUPT, "a deletion vector has an unknown magic number");
    }
    struct cursor bitmap = cursor_part(&in, cursor_left(&in));
    if (!bitmap_is_valid(bitmap))
        return error_set(err, STATUS_CORRUPT, "a deletion vector is not a Roaring bitmap");
    *out = (struct paimon_vector *)roaring_bitmap_portable_deserialize_safe(
        (const char *)bitmap.data, bitmap.size);
    return *out == NULL ? error_set(err, STATUS_NO_MEMORY, "out of memory") : STATUS_OK;
}

enum status paimon_vector_read(struct file *file, int64_t offset, int64_t length,
                               struct arena *arena, struct paimon_vector **out, struct error *err)
{
    if (offset < 0 || (uint64_t)offset > file_size(file) || length < 0 ||
        length > (int64_t)LIMIT_METADATA_BYTES)
        return error_set(err, STATUS_CORRUPT, "a deletion vector lies outside %s", file_path(file));
    /* The length of the 64-bit form counts its frame, and that of the 32-bit form does not. */
    uint64_t size = (uint64_t)length + FRAME_BYTES;
    uint64_t left = file_size(file) - (uint64_t)offset;
    size = size < left ? size : left;
    struct arena scratch = arena_child(arena);
    void *bytes = arena_alloc(&scratch, size, err);
    enum status status =
        bytes == NULL ? error_status(err) : file_read(file, (uint64_t)offset, size, bytes, err);
    if (status == STATUS_OK && paimon_vector_parse(slice_over(bytes, size), out, err) != STATUS_OK)
        status = error_wrap(err, "%s", file_path(file));
    arena_release(&scratch);
    return status;
}

bool paimon_vector_has(const struct paimon_vector *vector, int64_t position)
{
    return position <= UINT32_MAX &&
           roaring_bitmap_contains((const roaring_bitmap_t *)vector, (uint32_t)position);
}

void paimon_vector_free(struct paimon_vector *vector)
{
    if (vector != NULL)
        roaring_bitmap_free((roaring_bitmap_t *)vector);
}
