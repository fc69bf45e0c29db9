#include "serve/http/cadence.h"

#include "base/clock.h"

static const int64_t jitter_ns = 100 * NS_PER_MS;

void cadence_note(struct cadence *cadence, int64_t now_ns)
{
    if (cadence->count > 0)
        cadence->pauses_ns[(cadence->count - 1) % CADENCE_PAUSES] = now_ns - cadence->last_ns;
    cadence->last_ns = now_ns;
    cadence->count++;
}

bool cadence_expects(const struct cadence *cadence, int64_t from_ns, int64_t until_ns)
{
    for (uint64_t i = 0; i < CADENCE_PAUSES && i + 1 < cadence->count; i++) {
        int64_t due_ns = cadence->last_ns + cadence->pauses_ns[i];
        if (due_ns >= from_ns - jitter_ns && due_ns <= until_ns + jitter_ns)
            return true;
    }
    return false;
}
