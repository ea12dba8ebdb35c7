/* One piece of work that runs beside its caller. Zeroed, an errand is idle. Its two functions may
 * be called from any thread, but from one at a time. */
#ifndef CORE_ERRAND_H
#define CORE_ERRAND_H

#include <pthread.h>
#include <stdbool.h>

struct errand {
    pthread_t thread;
    bool is_out;
    void (*work)(void *context);
    void *context;
};

/* Of an idle errand, which must then stay in place. If no thread can be had, the work is done
 * before this returns. */
void errand_start(struct errand *errand, void (*work)(void *context), void *context);

/* Returns once the work is done, or at once if there is none. The errand is then idle. */
void errand_await(struct errand *errand);

#endif
