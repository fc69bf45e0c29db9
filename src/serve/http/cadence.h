/*
 * When the next scrape is to be expected. Scrapers keep to their periods, so the next pause will be like one of the
 * last few, even when several take turns. A wrong guess costs only time.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    CADENCE_PAUSES = 4
};

/* Zeroed, it expects nothing. */
struct cadence {
    uint64_t count;
    int64_t last_ns;
    int64_t pauses_ns[CADENCE_PAUSES];
};

void cadence_note(struct cadence *cadence, int64_t now_ns);
bool cadence_expects(const struct cadence *cadence, int64_t from_ns, int64_t until_ns);
