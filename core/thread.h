/* Threads that there can be many of. Their stacks are smaller than the system's. */
#ifndef CORE_THREAD_H
#define CORE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* False if no thread can be had. Otherwise it must be joined. */
bool thread_start(pthread_t *thread, void *(*work)(void *context), void *context);

#endif
