/* An index gives rows in its order at once, unless a filter lets few of them through. Then the
 * blocks take over: the most promising are read first, until no other can hold an earlier row. */
#include "storage/cache/partition_search.h"

/* The index is given up after so many rows in vain, and so many more for each that was wanted. */
#define FIRST_PATIENCE 400
#define PATIENCE_PER_ROW 50

#define FIRST_ROUND_ROWS 128
#define LARGEST_ROUND_ROWS 32768

/* The keys that are left to visit. */
static struct span keys_left(const struct partition_query *query)
{
    struct span keys =
        query->order == ORDER_FRESHNESS ? query->fresh : (struct span){INT64_MIN, INT64_MAX};
    if (query->order == ORDER_MAX_EVENT) /* a known maximum is the freshness */
        keys.high = query->fresh.high;
    if (query->after_path != NULL && query->descending && query->after_key < keys.high)
        keys.high = query->after_key;
    if (query->after_path != NULL && !query->descending && query->after_key > keys.low)
        keys.low = query->after_key;
    return keys;
}

static void go_past(const struct partition_search *search, const struct partition_row *row,
                    struct partition_query *rest)
{
    rest->after_key = partition_order_key(row, rest->order);
    rest->after_path = sql_copy_text(search->sql, row->path, search->arena);
}

#define BY_INDEX(column, index, towards, direction)                                                \
    SELECT_PARTITIONS "INDEXED BY " index " WHERE table_id = ? AND (" column ", path) " towards    \
                      " (?, ?) AND " column " " direction
#define BY_INDEX_UP(column, index) BY_INDEX(column, index, ">=", "<= ? ORDER BY " column ", path")
#define BY_INDEX_DOWN(column, index)                                                               \
    BY_INDEX(column, index, "<=", ">= ? ORDER BY " column " DESC, path DESC")

static sqlite3_stmt *query_index(const struct partition_search *search)
{
    static const char *const TEXTS[][2] = {
        [ORDER_FRESHNESS] = {BY_INDEX_UP("fresh", "partitions_by_fresh"),
                             BY_INDEX_DOWN("fresh", "partitions_by_fresh")},
        [ORDER_MAX_EVENT] = {BY_INDEX_UP("high", "partitions_by_high"),
                             BY_INDEX_DOWN("high", "partitions_by_high")},
        [ORDER_LAST_CHANGE] = {BY_INDEX_UP("last_change", "partitions_by_change"),
                               BY_INDEX_DOWN("last_change", "partitions_by_change")},
    };
    const struct partition_query *query = search->query;
    struct span keys = keys_left(query);
    int64_t start = query->descending ? keys.high : keys.low;
    const char *start_path = query->descending ? BEYOND_ALL_PATHS : "";
    if (query->after_path != NULL && query->after_key == start)
        start_path = query->after_path;
    return sql_query(search->sql, TEXTS[query->order][query->descending],
                     SQL_WITH(sql_int(search->table_id), sql_int(start), sql_text(start_path),
                              sql_int(query->descending ? keys.low : keys.high)));
}

/* True if it gave up, where `rest` then begins. */
static bool visit_by_index(const struct partition_search *search, struct partition_query *rest)
{
    sqlite3_stmt *rows = query_index(search);
    int64_t patience = FIRST_PATIENCE;
    for (struct partition_row row; partitions_next(search->sql, rows, &row);) {
        if (partition_is_wanted(search->query, &row)) {
            patience += PATIENCE_PER_ROW;
            if (!search->visit(search->context, &row))
                break;
        } else if (--patience == 0) {
            go_past(search, &row, rest);
            return true;
        }
    }
    return false;
}

struct block {
    const char *first;
    const char *beyond;
    int64_t lead_key; /* no row of it that is left to visit has an earlier one */
};

/* Finds the next `wanted` rows of a query. */
struct round {
    const struct partition_search *search;
    const struct partition_query *query;
    size_t wanted;
    struct arena arena;
    struct vector rows;
    bool is_full; /* then only what comes before `last` is of use */
    struct partition_row last;
};

/* Of three columns, the one for the order in parameter 6. */
#define FOR_ORDER(fresh, high, change)                                                             \
    "CASE ?6 WHEN 1 THEN " fresh " WHEN 2 THEN " high " ELSE " change " END"
_Static_assert(ORDER_FRESHNESS == 1 && ORDER_MAX_EVENT == 2, "FOR_ORDER spells them out");
#define LEAST_KEY FOR_ORDER("stalest", "least_high", "first_change")
#define GREATEST_KEY FOR_ORDER("freshest", "greatest_high", "last_change")

static sqlite3_stmt *query_range(const struct round *round, const char *text, const char *from,
                                 const char *beyond, struct span keys)
{
    const struct partition_search *search = round->search;
    const struct partition_query *query = round->query;
    return sql_query(
        search->sql, text,
        SQL_WITH(sql_int(search->table_id),
                 sql_text(strcmp(from, search->from) > 0 ? from : search->from),
                 sql_text(strcmp(beyond, search->beyond) < 0 ? beyond : search->beyond),
                 sql_int(query->fresh.low), sql_int(query->fresh.high), sql_int(query->order),
                 sql_int(keys.low), sql_int(keys.high)));
}

static int compare_blocks(const void *a, const void *b)
{
    const struct block *one = a;
    const struct block *other = b;
    if (one->lead_key != other->lead_key)
        return one->lead_key < other->lead_key ? -1 : 1;
    return strcmp(one->first, other->first);
}

/* Among rows of one key, such as those of one commit, the path tells which blocks are past. */
static bool is_visited(const struct partition_query *query, const struct block *block,
                       struct span keys)
{
    if (query->after_path == NULL || query->after_key != (query->descending ? keys.low : keys.high))
        return false;
    return query->descending ? strcmp(block->first, query->after_path) >= 0
                             : strcmp(block->beyond, query->after_path) <= 0;
}

/* In rising order, whichever way the query goes. */
static struct vector list_blocks(struct round *round)
{
    struct sql *sql = round->search->sql;
    struct span left = keys_left(round->query);
    sqlite3_stmt *rows =
        query_range(round,
                    "SELECT first, beyond, " LEAST_KEY " AS least, " GREATEST_KEY " AS greatest "
                    "FROM blocks WHERE table_id = ?1 AND beyond > ?2 AND first < ?3 AND "
                    "freshest >= ?4 AND stalest <= ?5 AND greatest >= ?7 AND least <= ?8",
                    "", BEYOND_ALL_PATHS, left);
    struct vector blocks = {0};
    while (sql_next(sql, rows)) {
        struct sql_row row = {sql, rows, 0};
        struct block block = {.first = sql_keep_text(&row, &round->arena)};
        block.beyond = sql_keep_text(&row, &round->arena);
        struct span keys = {.low = sql_take_int(&row)};
        keys.high = sql_take_int(&row);
        block.lead_key = round->query->descending ? (keys.high < left.high ? keys.high : left.high)
                                                  : (keys.low > left.low ? keys.low : left.low);
        if (block.first == NULL || block.beyond == NULL || is_visited(round->query, &block, keys))
            continue;
        struct block *slot =
            sql_need(sql, vector_push(&blocks, sizeof *slot, &round->arena, sql_error(sql)));
        if (slot != NULL)
            *slot = block;
    }
    vector_sort(&blocks, sizeof(struct block), compare_blocks);
    return blocks;
}

static bool is_of_use(const struct round *round, int64_t key, const char *path)
{
    return !round->is_full || partition_compare_place(round->query, &round->last, key, path) >= 0;
}

static void gather_block(struct round *round, const struct block *block)
{
    struct sql *sql = round->search->sql;
    const struct partition_query *query = round->query;
    struct span keys = keys_left(query);
    if (round->is_full)
        *(query->descending ? &keys.low : &keys.high) =
            partition_order_key(&round->last, query->order);
    sqlite3_stmt *rows =
        query_range(round,
                    SELECT_PARTITIONS
                    "WHERE table_id = ?1 AND path >= ?2 AND path < ?3 AND +fresh BETWEEN ?4 "
                    "AND ?5 AND " FOR_ORDER("fresh", "high", "last_change") " BETWEEN ?7 AND ?8",
                    block->first, block->beyond, keys);
    for (struct partition_row row; partitions_next(sql, rows, &row);) {
        if (!partition_is_wanted(query, &row) ||
            !is_of_use(round, partition_order_key(&row, query->order), row.path))
            continue;
        row.path = sql_copy_text(sql, row.path, &round->arena);
        row.last_commit = sql_copy_text(sql, row.last_commit, &round->arena);
        struct partition_row *slot =
            sql_need(sql, vector_push(&round->rows, sizeof *slot, &round->arena, sql_error(sql)));
        if (slot != NULL && sql_is_well(sql))
            *slot = row;
    }
}

static void keep_earliest(struct round *round)
{
    partition_sort(round->query, &round->rows);
    round->is_full = round->rows.count >= round->wanted;
    if (round->is_full) {
        round->rows.count = round->wanted;
        round->last = ((struct partition_row *)round->rows.items)[round->wanted - 1];
    }
}

static void run_round(struct round *round)
{
    struct sql *sql = round->search->sql;
    bool is_descending = round->query->descending;
    struct vector blocks = list_blocks(round);
    for (size_t i = 0; i < blocks.count && sql_is_well(sql); i++) {
        const struct block *block =
            (const struct block *)blocks.items + (is_descending ? blocks.count - 1 - i : i);
        if (!is_of_use(round, block->lead_key, is_descending ? block->beyond : block->first))
            break;
        gather_block(round, block);
        if (round->rows.count > round->wanted + round->wanted / 4 && sql_is_well(sql))
            keep_earliest(round);
    }
    if (sql_is_well(sql))
        keep_earliest(round);
}

void partition_search_by_key(const struct partition_search *search)
{
    struct partition_query rest = *search->query;
    bool goes_on = visit_by_index(search, &rest);
    for (size_t wanted = FIRST_ROUND_ROWS; goes_on && sql_is_well(search->sql);
         wanted = wanted < LARGEST_ROUND_ROWS ? 4 * wanted : wanted) {
        struct round round = {search, &rest, wanted, .arena = arena_child(search->arena)};
        run_round(&round);
        for (size_t i = 0; i < round.rows.count && goes_on && sql_is_well(search->sql); i++)
            goes_on = search->visit(search->context, (struct partition_row *)round.rows.items + i);
        goes_on = goes_on && round.is_full;
        if (goes_on)
            go_past(search, &round.last, &rest);
        arena_release(&round.arena);
    }
}
