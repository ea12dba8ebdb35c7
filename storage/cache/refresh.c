/* cache_refresh: the history_sink that a format reports to. */
#include "storage/cache/cache.h"

#include "core/clock.h"
#include "core/log.h"
#include "storage/cache/database.h"
#include "storage/cache/publish.h"
#include "storage/cache/steps.h"

/* A long refresh writes whenever it has this much, which keeps its memory and its hold on the write
 * lock short, and its progress visible. */
#define BATCH_WEIGHT 12000
#define BATCH_MS 1000

struct refresh {
    struct history_sink sink;
    const struct table_view *view;
    struct table table;
    bool starts_anew; /* the stored commits were read under other settings */

    struct steps steps;
    size_t sound_steps; /* those before the last checkpoint */
    struct buffer memo; /* of that checkpoint */
    int64_t written_ms;
    int64_t newest_commit_ms; /* that this refresh has added */
};

static struct refresh *refresh_of(struct history_sink *sink)
{
    return (struct refresh *)sink;
}

static void mark_whole(const struct refresh *refresh, struct table_view *view)
{
    if (view->status == TABLE_ERROR)
        log_info("table %s can be read again", view->table.name);
    if (refresh->view->status == TABLE_OK && refresh->newest_commit_ms != TIME_NONE)
        view->ingest_delay_ms = time_later(0, clock_system_ms() - refresh->newest_commit_ms);
    view->is_loaded = true;
    view->status = TABLE_OK;
    view->error = NULL;
}

static enum status write_steps(struct refresh *refresh, bool is_whole, struct error *err)
{
    TRY(buffer_check(&refresh->memo, err));
    struct transaction transaction;
    TRY(transaction_begin(&transaction, err));
    struct draft *draft = transaction_edit(&transaction, refresh->table.name, refresh->table.branch, NULL);
    if (draft != NULL && draft->record.view.id == refresh->view->id) {
        steps_apply(&refresh->steps, refresh->sound_steps, refresh->view, &transaction, draft);
        draft->record.memo = buffer_slice(&refresh->memo);
        draft->record.fingerprint = record_fingerprint(refresh->table.settings);
        if (is_whole)
            mark_whole(refresh, &draft->record.view);
    }
    enum status status = transaction_end(&transaction, err);
    steps_clear(&refresh->steps);
    refresh->sound_steps = 0;
    refresh->written_ms = clock_steady_ms();
    return status;
}

static enum status sink_known(struct history_sink *sink, int64_t from_number, struct arena *arena,
                              struct known_commit **out, size_t *count, struct error *err)
{
    struct sql *sql = NULL;
    TRY(database_borrow(false, &sql, err));
    struct vector all = {0};
    sqlite3_stmt *rows = sql_query(sql,
                                   "SELECT id, stamp, number, position FROM commits WHERE table_id = ? AND "
                                   "number >= ? ORDER BY number",
                                   SQL_WITH(sql_int(refresh_of(sink)->view->id), sql_int(from_number)));
    while (!refresh_of(sink)->starts_anew && sql_next(sql, rows)) {
        struct sql_row row = {sql, rows, 0};
        struct known_commit *known = sql_need(sql, vector_push(&all, sizeof *known, arena, sql_error(sql)));
        if (known == NULL)
            break;
        known->id = sql_keep_text(&row, arena);
        known->stamp = sql_keep_text(&row, arena);
        known->number = sql_take_int(&row);
        known->position = sql_take_int(&row);
    }
    *out = all.items;
    *count = all.count;
    return database_return(sql, err);
}

static enum status sink_reset(struct history_sink *sink, struct error *err)
{
    log_info("table %s was made anew", refresh_of(sink)->table.name);
    return steps_reset(&refresh_of(sink)->steps, err);
}

static enum status sink_undo(struct history_sink *sink, int64_t position, struct error *err)
{
    return steps_undo(&refresh_of(sink)->steps, position, err);
}

static enum status sink_add(struct history_sink *sink, const struct commit *commit, struct error *err)
{
    struct refresh *refresh = refresh_of(sink);
    if (commit->time_ms > 0)
        refresh->newest_commit_ms = time_later(refresh->newest_commit_ms, commit->time_ms);
    return steps_add(&refresh->steps, commit, err);
}

static enum status sink_set_files(struct history_sink *sink, const char *partition,
                                  const struct data_file *files, size_t count, struct error *err)
{
    return steps_set_files(&refresh_of(sink)->steps, partition, files, count, err);
}

static enum status sink_describe(struct history_sink *sink, const struct description *description,
                                 struct error *err)
{
    return steps_describe(&refresh_of(sink)->steps, description, refresh_of(sink)->table.settings, err);
}

static enum status sink_checkpoint(struct history_sink *sink, struct slice memo, struct error *err)
{
    struct refresh *refresh = refresh_of(sink);
    refresh->memo.size = 0;
    buffer_add(&refresh->memo, memo);
    refresh->sound_steps = refresh->steps.list.count;
    if (refresh->steps.weight >= BATCH_WEIGHT ||
        (refresh->sound_steps > 0 && clock_steady_ms() - refresh->written_ms >= BATCH_MS))
        TRY(write_steps(refresh, false, err));
    return table_check_cancelled(&refresh->table, err);
}

static enum status read_lake(struct refresh *refresh, struct arena *arena, struct error *err)
{
    if (refresh->starts_anew) {
        TRY(steps_forget(&refresh->steps, err));
        refresh->sound_steps = 1;
    } else {
        refresh->sink.memo = record_of(refresh->view)->memo;
        buffer_add(&refresh->memo, refresh->sink.memo);
    }
    enum status status = refresh->table.format->refresh(&refresh->table, &refresh->sink, arena, err);
    if (status == STATUS_OK)
        return write_steps(refresh, true, err);
    struct error second; /* the first one is the news */
    if (refresh->sound_steps > 0 && write_steps(refresh, false, &second) != STATUS_OK)
        log_error("table %s: %s", refresh->table.name, second.message);
    return status;
}

enum status cache_refresh(const char *name, const char *branch, const atomic_bool *cancelled,
                          struct error *err)
{
    const struct table_view *view = catalog_find(name, branch);
    if (view == NULL)
        return error_set(err, STATUS_NOT_FOUND, "table %s is not in the catalog", name);
    struct budget budget = {.setting = "limits.request_memory", .limit = view->table.limits->request_memory};
    struct arena arena = {.budget = &budget};
    struct refresh refresh = {
        .sink = {.known = sink_known, .reset = sink_reset, .undo = sink_undo, .add = sink_add,
                 .set_files = sink_set_files, .describe = sink_describe, .checkpoint = sink_checkpoint},
        .view = view,
        .table = view->table,
        .starts_anew = record_of(view)->fingerprint != record_fingerprint(view->table.settings),
        .steps.arena = arena_child(&arena),
        .written_ms = clock_steady_ms(),
        .newest_commit_ms = TIME_NONE,
    };
    refresh.table.cancelled = cancelled;
    enum status status = read_lake(&refresh, &arena, err);
    steps_clear(&refresh.steps);
    buffer_release(&refresh.memo);
    arena_release(&arena);
    catalog_release(view);

    if (status == STATUS_OK && (view = catalog_find(name, branch)) != NULL) {
        cache_confirm(view);
        catalog_release(view);
    }
    return status;
}
