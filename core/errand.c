#include "core/errand.h"

#include "core/limits.h"

#define STACK_BYTES (2 * MIB)

static void *run(void *argument)
{
    const struct errand *errand = argument;
    errand->work(errand->context);
    return NULL;
}

void errand_start(struct errand *errand, void (*work)(void *context), void *context)
{
    pthread_attr_t attributes;
    *errand = (struct errand){.work = work, .context = context};
    if (pthread_attr_init(&attributes) == 0) {
        pthread_attr_setstacksize(&attributes, STACK_BYTES);
        errand->is_out = pthread_create(&errand->thread, &attributes, run, errand) == 0;
        pthread_attr_destroy(&attributes);
    }
    if (!errand->is_out)
        work(context);
}

void errand_await(struct errand *errand)
{
    if (errand->is_out)
        pthread_join(errand->thread, NULL);
    errand->is_out = false;
}
