/* Fails each allocation, and each read, of a request to a server in this process. The answer must
 * be the right one, a 503 or a broken connection; the sanitizers see to leaks. */
#include "core/limits.h"
#include "core/lru.h"
#include "server/config/config.h"
#include "server/http/http.h"
#include "server/ingest.h"
#include "storage/fs/fs.h"
#include "tests/support/unit.h"

#include <curl/curl.h>
#include <signal.h>

#define TABLE "/v1/tables/shop.inventory"
#define KEY "key.sku=101&key.warehouse=leeds"
#define KEYS "{\"keys\": [{\"sku\": 101, \"warehouse\": \"leeds\"}]}"

#define BROKEN 0

/* A target, and a body to post or NULL. */
static const char *const REQUESTS[][2] = {
    {"/readyz"},
    {"/nowhere"},
    {"/v1/buckets"},
    {"/v1/tables?limt=1"},
    {"/v1/tables"},
    {"/v1/tables/shop.inventroy"},
    {TABLE},
    {TABLE "?branch=none"},
    {TABLE "/commits?limit=2&format=ndjson"},
    {TABLE "/commits?format=csv"},
    {TABLE "/files?as_of=3"},
    {TABLE "/partitions?as_of=5&periods=true"},
    {"/v1/ready?table=shop.inventory&until=2999-01-01&wait=1ms"},
    {"/v1/changes?limit=3"},
    {"/v1/lineage"},
    {"/api/v1/lineage", "{\"job\": {}, \"inputs\": [{\"namespace\": \"n\", \"name\": \"a\"}]}"},
    {TABLE "/records?limit=3"},
    {TABLE "/records?format=ndjson"},
    {TABLE "/lookup", KEYS},
    {TABLE "/versions?" KEY},
    {TABLE "/splits"},
    {TABLE "/bucket?" KEY},
    {TABLE "/buckets", KEYS},
    {TABLE "/consumers"},
    {"/v1/buckets", "{\"format\": \"paimon\", \"buckets\": 8, \"keys\": [[1]], "
                    "\"fields\": [{\"name\": \"i\", \"type\": \"INT\"}]}"},
};

struct outcome {
    long code;
    const char *body;
};

static struct address_url server;

static void start_server(void)
{
    const char *lake = unpack_lake("paimon_demo");
    const char *state = arena_format(&test_arena, &test_err, "%s/state", scratch_directory());
    const char *words[] = {lake, "--state", state, "--listen=127.0.0.1:0", "--poll-interval=1d"};
    struct settings *settings = NULL;
    struct address address;
    signal(SIGPIPE, SIG_IGN);
    log_configure(LOG_TEXT, LEVEL_ERROR);
    lru_set_capacity(0); /* so that every try does all of the work */
    assert_ok(config_load((struct strings){words, COUNT_OF(words)}, &settings, &test_err));
    settings_publish(settings);
    assert_ok(ingest_start(&test_err));
    assert_ok(ingest_await_first_scan(&test_err));
    assert_ok(http_listen(settings, &address, &test_err));
    assert_ok(http_start(settings, &test_err));
    server = address_url(&address, false);
}

/* Blanks the value of each member that follows the clock. */
static void blank_the_clock(char *body)
{
    static const char *const MARKS[] = {"\"age_seconds\":", "\"lag_seconds\":", "\"checked_at\":"};
    for (size_t i = 0; i < COUNT_OF(MARKS); i++) {
        for (char *at = body; (at = strstr(at, MARKS[i])) != NULL; at++) {
            const char *end = at + strcspn(at, ",}");
            memmove(at, end, strlen(end) + 1);
        }
    }
}

/* Makes no allocation that the fault could hit. */
static struct outcome ask(const char *url, const char *post, char *room, size_t size)
{
    FILE *into = fmemopen(memset(room, 0, size), size - 1, "w");
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, into);
    if (post != NULL)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, post);
    struct outcome outcome = {BROKEN, room};
    if (curl_easy_perform(curl) == CURLE_OK)
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &outcome.code);
    curl_easy_cleanup(curl);
    fclose(into);
    blank_the_clock(room);
    return outcome;
}

static void sweep(const char *const request[2], void (*fail_after)(long), bool (*is_armed)(void))
{
    static char rooms[2][64 * KIB];
    const char *url = arena_format(&test_arena, &test_err, "%s%s", server.text, request[0]);
    struct outcome right = ask(url, request[1], rooms[0], sizeof rooms[0]);
    ck_assert_msg(right.code != BROKEN && right.code < 500, "%s: %s", url, right.body);
    bool was_spared = false;
    for (long allowed = 0; !was_spared; allowed += 1 + allowed / 50) {
        fail_after(allowed);
        struct outcome got = ask(url, request[1], rooms[1], sizeof rooms[1]);
        was_spared = is_armed();
        fail_after(-1);
        if (!was_spared && (got.code == BROKEN || got.code == 503))
            continue;
        ck_assert_msg(got.code == right.code && (got.code != 200 || !strcmp(got.body, right.body)),
                      "%s, fault %ld: %ld %.1500s", url, allowed, got.code, got.body);
    }
}

START_TEST(no_fault_gives_a_wrong_answer)
{
    start_server();
    for (size_t i = 0; i < COUNT_OF(REQUESTS); i++) {
        sweep(REQUESTS[i], memory_fail_after, memory_failure_armed);
        sweep(REQUESTS[i], fs_fail_after, fs_failure_armed);
    }
    http_stop();
    ingest_stop();
    settings_publish(NULL);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, no_fault_gives_a_wrong_answer);
}
