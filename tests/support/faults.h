/* What the sweeps share that fail one allocation or read after another. */
#ifndef TESTS_SUPPORT_FAULTS_H
#define TESTS_SUPPORT_FAULTS_H

#include "core/settings.h"
#include "tests/support/unit.h"

struct fault_kind {
    const char *name;
    void (*fail_after)(long count);
    bool (*is_armed)(void);
};

enum { FAULT_OF_MEMORY, FAULT_OF_READING, FAULT_KIND_COUNT };
extern const struct fault_kind FAULT_KINDS[FAULT_KIND_COUNT];

/* How far a sweep goes from one fault to the next: `sampled`, unless $TIDEMARK_FAULT_STEP is set.
 * Then it fails every read, and allocations at most that far apart. */
long fault_step(const struct fault_kind *kind, long sampled);

/* Publishes the settings of a quiet server over that lake, without a cache of decoded files, so
 * that every try does all of the work. `config` is the content of its file. */
const struct settings *publish_settings(const char *lake, const char *config);

/* Takes out each member of a JSON text whose value follows the clock. */
void blank_the_clock(char *body);

#endif
