/* The threads that do the ingest's work. There are few while work is quick, and more when it
 * blocks, so that one slow table or store holds up no other. One thread calls these functions. */
#ifndef SERVER_INGEST_CREW_H
#define SERVER_INGEST_CREW_H

#include <stdbool.h>

/* `work` does one task and returns true, or finds none. */
void crew_start(bool (*work)(void));

/* There is a task: wakes a thread for it, or hires one if none has finished a task lately. Call it
 * again every CREW_PATIENCE_MS for as long as tasks are waiting. */
void crew_summon(void);
#define CREW_PATIENCE_MS 5

/* Waits for the tasks that are running. */
void crew_stop(void);

#endif
