/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* All that main.c sees of this family's verbs. */
#ifndef _TAVOR_VERBS_ICM_OPS_H
#define _TAVOR_VERBS_ICM_OPS_H

#include "verbs/register.h"

extern const struct tavor_verbs_ops tavor_icm_verbs_ops;

#endif
