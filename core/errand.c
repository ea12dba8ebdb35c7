#include "core/errand.h"

#include "core/thread.h"

static void *run(void *argument)
{
    const struct errand *errand = argument;
    errand->work(errand->context);
    return NULL;
}

void errand_start(struct errand *errand, void (*work)(void *context), void *context)
{
    *errand = (struct errand){.work = work, .context = context};
    errand->is_out = thread_start(&errand->thread, run, errand);
    if (!errand->is_out)
        work(context);
}

void errand_await(struct errand *errand)
{
    if (errand->is_out)
        pthread_join(errand->thread, NULL);
    errand->is_out = false;
}
