/* Threads for work that blocks. They start on demand and end when idle. Any thread may call. */
#ifndef SERVER_HTTP_WORKERS_H
#define SERVER_HTTP_WORKERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum crew {
    CREW_GENERAL,
    CREW_SCAN,  /* at a lower priority */
    CREW_DRAIN, /* see drain.h */
    CREW_COUNT,
};

/* Embedded in whatever it works on. The crew does not touch it once `run` is called. */
struct job {
    /* Called once: on a worker, or with `is_refused` after too long in the queue. */
    void (*run)(struct job *job, bool is_refused);
    struct job *next;
    int64_t queued_ms;
};

/* False, and the job is not taken, if the crew has `most_running` jobs running and `most_queued`
 * waiting, if it has no thread and can get none, or after workers_stop. */
bool workers_submit(enum crew crew, struct job *job, size_t most_running, size_t most_queued);

/* Refuses the jobs that were queued before this moment of clock_steady_ms. */
void workers_expire(enum crew crew, int64_t before_ms);

size_t workers_running(enum crew crew);

/* Returns when every job has run. */
void workers_stop(void);

#endif
