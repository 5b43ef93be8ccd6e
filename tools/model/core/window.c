/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Memory windows, which send WQEs bind to regions. */
#include "qemu/osdep.h"
#include "mpt.h"

void tavor_window_unbind(Tavor *t, uint32_t key, uint8_t *window)
{
    uint32_t region_key = tavor_get(window, MPT_REGION_KEY);
    uint8_t region[MPT_SIZE];

    if (ldq_be_p(window + MPT_LENGTH) &&
        tavor_mpt_lookup(t, region_key, region)) {
        tavor_set(region, MPT_WINDOWS, tavor_get(region, MPT_WINDOWS) - 1);
        tavor_mpt_write(t, region_key, region);
    }
    stq_be_p(window + MPT_LENGTH, 0);
    tavor_mpt_write(t, key, window);
}

static bool region_may_bind(const uint8_t *region, uint32_t pd, unsigned rights)
{
    unsigned needed = RIGHT_BIND;
    uint32_t limit = tavor_get(region, MPT_WINDOW_LIMIT);

    if (rights & (RIGHT_REMOTE_WRITE | RIGHT_ATOMIC)) {
        needed |= RIGHT_LOCAL_WRITE;
    }
    return tavor_get(region, MPT_IS_REGION) &&
           tavor_get(region, MPT_PD) == pd &&
           (tavor_get(region, MPT_RIGHTS) & needed) == needed &&
           (!limit || tavor_get(region, MPT_WINDOWS) < limit);
}

bool tavor_region_bind(Tavor *t, uint32_t pd, const uint8_t *wqe)
{
    uint32_t key = t->family->mpt_key(tavor_get(wqe, WQE_BIND_NEW_KEY));
    uint32_t region_key =
        t->family->mpt_key(tavor_get(wqe, WQE_BIND_REGION_KEY));
    unsigned rights = tavor_get(wqe, WQE_BIND_RIGHTS) * RIGHT_REMOTE_READ;
    uint64_t start = ldq_be_p(wqe + WQE_BIND_START);
    uint64_t length = ldq_be_p(wqe + WQE_BIND_LENGTH);
    uint8_t window[MPT_SIZE], region[MPT_SIZE];

    tavor_mpt_read(t, key, window);
    if (!mpt_is_valid(t, window) ||
        tavor_get(window, MPT_IS_REGION) || tavor_get(window, MPT_PD) != pd) {
        return false;
    }
    tavor_window_unbind(t, key, window);
    if (length) {
        if (!tavor_mpt_lookup(t, region_key, region) ||
            !region_may_bind(region, pd, rights) ||
            !mpt_covers(region, start, length)) {
            return false;
        }
        tavor_set(region, MPT_WINDOWS, tavor_get(region, MPT_WINDOWS) + 1);
        tavor_mpt_write(t, region_key, region);
    }
    tavor_set(window, MPT_KEY, key);
    tavor_set(window, MPT_REGION_KEY, region_key);
    tavor_set(window, MPT_RIGHTS, rights);
    stq_be_p(window + MPT_START, start);
    stq_be_p(window + MPT_LENGTH, length);
    tavor_mpt_write(t, key, window);
    return true;
}
