/* Types, values and scans made by hand, in test_arena. */
#ifndef TESTS_SUPPORT_ROWS_H
#define TESTS_SUPPORT_ROWS_H

#include "storage/table/scan.h"
#include "tests/support/unit.h"

const struct type *sql_type(const char *spelling);
const struct type *nested_type(enum type_kind kind, const struct field *fields, size_t count);
struct value parsed_value(const struct type *type, const char *text);
struct value nested_value(const struct value *items, size_t count);

/* The fields are {name, type, id} and the items values. */
#define NESTED(kind, ...)                                                                          \
    nested_type(kind, (const struct field[]){__VA_ARGS__},                                         \
                COUNT_OF(((const struct field[]){__VA_ARGS__})))
#define FIELD(field_name, field_type)                                                              \
    {                                                                                              \
        .name = (field_name), .type = (field_type), .id = FIELD_NO_ID                              \
    }
#define ITEMS(...)                                                                                 \
    nested_value((const struct value[]){__VA_ARGS__},                                              \
                 COUNT_OF(((const struct value[]){__VA_ARGS__})))
#define TEXT(text) value_of_bytes(slice_of(text))

/* Splits of equal size over `rows`, which are structs. Each batch is a copy that the next one
 * frees, and a mark is a row's index in decimal. */
struct listed_scan {
    struct scan scan;
    const struct value *rows;
    size_t row_count, split_rows, batch_rows;
    size_t failing_row; /* the batch that holds it is STATUS_IO */
    struct split *splits;
    size_t given;
    atomic_size_t rows_read;
    atomic_int open_readers;
};

struct listed_scan *listed_scan(const struct type *type, const struct value *rows, size_t count,
                                size_t split_rows, size_t batch_rows);

#endif
