/* cache_visit_partitions: picks the cheapest way to the rows of a query. */
#include "storage/cache/commits.h"
#include "storage/cache/database.h"
#include "storage/cache/partitions.h"

#include <stdlib.h>

#define FEW_ROWS 4000 /* so many are sorted faster than an index is searched for them */

struct search {
    struct sql *sql;
    int64_t table_id;
    const struct partition_query *query;
    const char *from; /* the paths wanted are from this one to before `beyond` */
    const char *beyond;
    struct arena *arena;
    partition_visitor *visit;
    void *context;
};

int64_t partition_order_key(const struct partition_row *row, enum partition_order order)
{
    return order == ORDER_FRESHNESS     ? partition_fresh_ms(row)
           : order == ORDER_MAX_EVENT   ? row->events.high
           : order == ORDER_LAST_CHANGE ? row->last_change_ms
                                        : 0;
}

static bool wants_path(const struct search *search, const char *path)
{
    const struct partition_query *query = search->query;
    return (query->partition == NULL || strcmp(path, query->partition) == 0) &&
           (query->prefix == NULL || strncmp(path, query->prefix, strlen(query->prefix)) == 0);
}

/* Below 0 if the row comes before that key and path. */
static int compare_place(const struct partition_query *query, const struct partition_row *row,
                         int64_t key, const char *path)
{
    int64_t own = partition_order_key(row, query->order);
    int order = own != key ? (own > key) - (own < key) : strcmp(row->path, path);
    return query->descending ? -order : order;
}

static bool wants(const struct search *search, const struct partition_row *row)
{
    const struct partition_query *query = search->query;
    int64_t fresh_ms = partition_fresh_ms(row);
    return fresh_ms >= query->fresh.low && fresh_ms <= query->fresh.high &&
           wants_path(search, row->path) &&
           (query->after_path == NULL ||
            compare_place(query, row, query->after_key, query->after_path) > 0);
}

/* False if the visitor stopped. */
static bool visit_rows(const struct search *search, sqlite3_stmt *rows)
{
    for (struct partition_row row; partitions_next(search->sql, rows, &row);) {
        if (wants(search, &row) && !search->visit(search->context, &row))
            return false;
    }
    return true;
}

#define PATH_RANGE                                                                                 \
    SELECT_PARTITIONS "WHERE table_id = ? AND path >= ? AND path < ? AND +fresh BETWEEN ? AND ? "

static bool visit_paths(const struct search *search, const char *from, const char *beyond)
{
    const struct partition_query *query = search->query;
    const char *text =
        query->descending ? PATH_RANGE "ORDER BY path DESC" : PATH_RANGE "ORDER BY path";
    from = strcmp(from, search->from) > 0 ? from : search->from;
    beyond = strcmp(beyond, search->beyond) < 0 ? beyond : search->beyond;
    return visit_rows(
        search, sql_query(search->sql, text,
                          SQL_WITH(sql_int(search->table_id), sql_text(from), sql_text(beyond),
                                   sql_int(query->fresh.low), sql_int(query->fresh.high))));
}

static bool filters_freshness(const struct partition_query *query)
{
    return query->fresh.low > INT64_MIN || query->fresh.high < INT64_MAX;
}

#define BLOCK_RANGE                                                                                \
    "SELECT first, beyond FROM blocks WHERE table_id = ? AND beyond > ? AND first < ? AND "        \
    "freshest >= ? AND stalest <= ? "

static bool visit_by_path(const struct search *search)
{
    const struct partition_query *query = search->query;
    if (!filters_freshness(query))
        return visit_paths(search, "", BEYOND_ALL_PATHS);
    sqlite3_stmt *blocks = sql_query(
        search->sql,
        query->descending ? BLOCK_RANGE "ORDER BY first DESC" : BLOCK_RANGE "ORDER BY first",
        SQL_WITH(sql_int(search->table_id), sql_text(search->from), sql_text(search->beyond),
                 sql_int(query->fresh.low), sql_int(query->fresh.high)));
    while (sql_next(search->sql, blocks)) {
        struct sql_row row = {search->sql, blocks, 0};
        const char *first = sql_take_text(&row);
        const char *beyond = sql_take_text(&row);
        if (first == NULL || beyond == NULL || !visit_paths(search, first, beyond))
            return false;
    }
    return true;
}

#define BY_INDEX(column, index, towards, direction)                                                \
    SELECT_PARTITIONS "INDEXED BY " index " WHERE table_id = ? AND (" column ", path) " towards    \
                      " (?, ?) AND " column " " direction
#define BY_INDEX_UP(column, index)                                                                 \
    BY_INDEX(column, index, ">=", "<= ? AND +path >= ? AND +path < ? ORDER BY " column ", path")
#define BY_INDEX_DOWN(column, index)                                                               \
    BY_INDEX(column, index,                                                                        \
             "<=", ">= ? AND +path >= ? AND +path < ? ORDER BY " column " DESC, path DESC")

static void visit_by_index(const struct search *search)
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
    struct span keys =
        query->order == ORDER_FRESHNESS ? query->fresh : (struct span){INT64_MIN, INT64_MAX};
    if (query->order == ORDER_MAX_EVENT) /* a known maximum is the freshness */
        keys.high = query->fresh.high;
    int64_t start = query->descending ? keys.high : keys.low;
    const char *start_path = query->descending ? BEYOND_ALL_PATHS : "";
    visit_rows(
        search,
        sql_query(search->sql, TEXTS[query->order][query->descending],
                  SQL_WITH(sql_int(search->table_id),
                           sql_int(query->after_path != NULL ? query->after_key : start),
                           sql_text(query->after_path != NULL ? query->after_path : start_path),
                           sql_int(query->descending ? keys.low : keys.high),
                           sql_text(search->from), sql_text(search->beyond))));
}

static int compare_rows(const void *a, const void *b, void *query)
{
    const struct partition_row *other = b;
    enum partition_order order = ((const struct partition_query *)query)->order;
    return compare_place(query, a, partition_order_key(other, order), other->path);
}

static void visit_sorted(const struct search *search, const struct vector *gathered)
{
    struct partition_row *rows = gathered->items;
    if (gathered->count > 1)
        qsort_r(rows, gathered->count, sizeof *rows, compare_rows, (void *)search->query);
    for (size_t i = 0; i < gathered->count && sql_is_well(search->sql); i++) {
        if (wants(search, &rows[i]) && !search->visit(search->context, &rows[i]))
            break;
    }
}

struct gathering {
    const struct search *search;
    struct vector rows;
};

static const char *keep(const struct search *search, const char *text)
{
    return text == NULL ? NULL
                        : sql_need(search->sql, arena_text(search->arena, slice_of(text),
                                                           sql_error(search->sql)));
}

static bool gather(void *context, const struct partition_row *row)
{
    struct gathering *gathering = context;
    const struct search *search = gathering->search;
    struct partition_row *copy =
        sql_need(search->sql, vector_push(&gathering->rows, sizeof *copy, search->arena,
                                          sql_error(search->sql)));
    if (copy == NULL)
        return false;
    *copy = *row;
    copy->path = keep(search, row->path);
    copy->last_commit = keep(search, row->last_commit);
    return gathering->rows.count < FEW_ROWS;
}

/* An index finds the first rows in its order at once, unless a filter lets few of them through. */
static void visit_by_key(const struct search *search)
{
    const struct partition_query *query = search->query;
    if (query->prefix != NULL || (filters_freshness(query) && query->order != ORDER_FRESHNESS)) {
        struct gathering gathering = {.search = search};
        struct search probe = *search;
        probe.visit = gather;
        probe.context = &gathering;
        if (visit_by_path(&probe) && sql_is_well(search->sql)) {
            visit_sorted(search, &gathering.rows);
            return;
        }
    }
    visit_by_index(search);
}

static void fold_wanted(const struct search *search, const struct kept_commit *kept,
                        struct partition_edit *edit)
{
    const char *id = keep(search, kept->commit.id);
    struct cursor shares = cursor_over(kept->shares);
    for (struct kept_share share; shares_next(search->sql, &shares, &share);) {
        struct partition_draft *draft = wants_path(search, (const char *)share.partition.data)
                                            ? partition_edit_get(edit, share.partition)
                                            : NULL;
        if (draft == NULL)
            continue;
        draft->is_live = share.kind != SHARE_DROP;
        if (draft->is_live)
            partition_add_share(&draft->row, &share, id, kept->commit.time_ms);
        else
            draft->row = partition_blank(draft->row.path);
    }
}

static void visit_past(const struct search *search)
{
    struct sql *sql = search->sql;
    struct partition_edit edit = {.sql = sql, .arena = arena_child(search->arena)};
    sqlite3_stmt *commits = sql_query(
        sql, SELECT_COMMITS "WHERE c.table_id = ? AND c.position <= ? ORDER BY c.position",
        SQL_WITH(sql_int(search->table_id), sql_int(search->query->as_of_position)));
    for (struct kept_commit kept; commits_next(sql, commits, &kept);)
        fold_wanted(search, &kept, &edit);
    struct vector live = {0};
    for (size_t i = 0; i < edit.drafts.count && sql_is_well(sql); i++) {
        const struct partition_draft *draft = edit.drafts.entries[i].value;
        struct partition_row *row =
            draft->is_live
                ? sql_need(sql, vector_push(&live, sizeof *row, &edit.arena, sql_error(sql)))
                : NULL;
        if (row != NULL)
            *row = draft->row;
    }
    if (sql_is_well(sql))
        visit_sorted(search, &live);
    arena_release(&edit.arena);
}

static enum status bound_paths(struct search *search, struct error *err)
{
    const struct partition_query *query = search->query;
    search->from = query->prefix != NULL ? query->prefix : "";
    search->beyond = arena_format(search->arena, err, "%s" BEYOND_ALL_PATHS, search->from);
    if (search->beyond == NULL)
        return error_status(err);
    if (query->order != ORDER_PATH || query->after_path == NULL)
        return STATUS_OK;
    if (!query->descending && strcmp(query->after_path, search->from) > 0)
        search->from = query->after_path;
    if (query->descending && strcmp(query->after_path, search->beyond) < 0)
        search->beyond = query->after_path;
    return STATUS_OK;
}

enum status cache_visit_partitions(const struct table_view *view,
                                   const struct partition_query *query, struct arena *arena,
                                   partition_visitor *visit, void *context, struct error *err)
{
    struct search search = {
        .table_id = view->id, .query = query, .arena = arena, .visit = visit, .context = context};
    if (query->partition == NULL)
        TRY(bound_paths(&search, err));
    TRY(database_borrow(query->partition == NULL, &search.sql, err));
    if (query->as_of_position != COMMIT_NEVER)
        visit_past(&search);
    else if (query->partition != NULL)
        visit_rows(&search,
                   sql_query(search.sql, SELECT_PARTITIONS "WHERE table_id = ? AND path = ?",
                             SQL_WITH(sql_int(view->id), sql_text(query->partition))));
    else if (query->order == ORDER_PATH)
        visit_by_path(&search);
    else
        visit_by_key(&search);
    return database_return(search.sql, err);
}
