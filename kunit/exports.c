// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the suites call. This is part of ib_tavor only when they are built. */

#include <linux/export.h>

#include "fw/cmdq.h"
#include "fw/ddr/ddr.h"
#include "hmc/ddr/ddr.h"
#include "hmc/eqs.h"
#include "hmc/icm/icm.h"
#include "hmc/mcg.h"
#include "hmc/region.h"
#include "verbs/ddr/ops.h"
#include "verbs/icm/ops.h"
#include "verbs/queue.h"

#define FOR_SUITES	EXPORT_SYMBOL_GPL

FOR_SUITES(tavor_caps_reject);
FOR_SUITES(tavor_cmd_cancel_special_qp);
FOR_SUITES(tavor_cmd_close_hca);
FOR_SUITES(tavor_cmd_close_ib);
FOR_SUITES(tavor_cmd_exec);
FOR_SUITES(tavor_cmd_init_hca);
FOR_SUITES(tavor_cmd_init_ib);
FOR_SUITES(tavor_cmd_mad);
FOR_SUITES(tavor_cmd_map_events);
FOR_SUITES(tavor_cmd_nop);
FOR_SUITES(tavor_cmd_release);
FOR_SUITES(tavor_cmd_unmap_events);
FOR_SUITES(tavor_cmd_write);
FOR_SUITES(tavor_cmdq_cleanup);
FOR_SUITES(tavor_cmdq_init);
FOR_SUITES(tavor_eq_create);
FOR_SUITES(tavor_eq_destroy);
FOR_SUITES(tavor_health_init);
FOR_SUITES(tavor_query_adapter);
FOR_SUITES(tavor_query_firmware);
FOR_SUITES(tavor_vector_drain);
FOR_SUITES(tavor_vector_init);

FOR_SUITES(tavor_eqs_add_cq);
FOR_SUITES(tavor_eqs_begin_modify);
FOR_SUITES(tavor_eqs_create);
FOR_SUITES(tavor_eqs_destroy);
FOR_SUITES(tavor_eqs_end_modify);
FOR_SUITES(tavor_eqs_max_qps);
FOR_SUITES(tavor_eqs_max_vectors);
FOR_SUITES(tavor_eqs_quiesce);
FOR_SUITES(tavor_eqs_remove_cq);
FOR_SUITES(tavor_eqs_reserve);
FOR_SUITES(tavor_eqs_unreserve);
FOR_SUITES(tavor_hmc_cleanup);
FOR_SUITES(tavor_hmc_host_pages);
FOR_SUITES(tavor_hmc_init);
FOR_SUITES(tavor_id_alloc);
FOR_SUITES(tavor_id_alloc_pair);
FOR_SUITES(tavor_id_free);
FOR_SUITES(tavor_ids_cleanup);
FOR_SUITES(tavor_ids_continue);
FOR_SUITES(tavor_ids_init);
FOR_SUITES(tavor_mcg_attach);
FOR_SUITES(tavor_mcg_detach);
FOR_SUITES(tavor_number_alloc);
FOR_SUITES(tavor_number_free);
FOR_SUITES(tavor_page_writer_flush);
FOR_SUITES(tavor_plan_advise);
FOR_SUITES(tavor_plan_fit);
FOR_SUITES(tavor_pool_alloc);
FOR_SUITES(tavor_pool_cleanup);
FOR_SUITES(tavor_pool_free);
FOR_SUITES(tavor_pool_init);
FOR_SUITES(tavor_pool_read_stats);
FOR_SUITES(tavor_queue_memory_alloc);
FOR_SUITES(tavor_queue_memory_free);
FOR_SUITES(tavor_region_begin);
FOR_SUITES(tavor_region_commit);
FOR_SUITES(tavor_region_create_physical);
FOR_SUITES(tavor_region_destroy);
FOR_SUITES(tavor_special_qpn_claim);
FOR_SUITES(tavor_special_qpn_release);

FOR_SUITES(tavor_quirk_no_last_wqe_event);
FOR_SUITES(tavor_verbs_register);
FOR_SUITES(tavor_verbs_unregister);

FOR_SUITES(tavor_ddr_fw_ops);
FOR_SUITES(tavor_ddr_hmc_ops);
FOR_SUITES(tavor_ddr_plan_make);
FOR_SUITES(tavor_ddr_verbs_ops);

FOR_SUITES(tavor_icm_fw_ops);
FOR_SUITES(tavor_icm_hmc_ops);
FOR_SUITES(tavor_icm_plan_make);
FOR_SUITES(tavor_icm_verbs_ops);
