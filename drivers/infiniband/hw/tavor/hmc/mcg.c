// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/**
 * DOC: Multicast table
 *
 * The card hashes a packet's MGID to an entry, and follows a chain from there.
 * It may do so at any moment, so every write leaves the chain whole. The driver
 * keeps a copy of the table and never reads the card's: it asks for a hash once
 * for each new group, and otherwise only writes.
 */

#include <linux/slab.h>

#include "hmc/mcg.h"

struct tavor_group {
	struct rb_node node;
	struct tavor_group *previous;
	struct tavor_group *next;
	u32 index;
	struct tavor_mcg_params entry;
};

static struct tavor_group *tavor_mcg_of_node(const struct rb_node *node)
{
	return rb_entry_safe(node, struct tavor_group, node);
}

static int tavor_mcg_compare(const void *mgid, const struct rb_node *node)
{
	return memcmp(mgid, tavor_mcg_of_node(node)->entry.mgid, TAVOR_MGID_SIZE);
}

static bool tavor_mcg_less(struct rb_node *a, const struct rb_node *b)
{
	return tavor_mcg_compare(tavor_mcg_of_node(a)->entry.mgid, b) < 0;
}

static int tavor_mcg_find_member(const struct tavor_group *group, u32 qpn)
{
	int i;

	for (i = 0; i < group->entry.members; i++)
		if (group->entry.qpns[i] == qpn)
			return i;
	return -ENOENT;
}

static int tavor_mcg_write(struct tavor_hmc *hmc, struct tavor_group *group)
{
	lockdep_assert_held(&hmc->groups.lock);
	group->entry.next = group->next ? group->next->index : 0;
	return tavor_cmd_write_mgm(hmc->fw, group->index, &group->entry);
}

static int tavor_mcg_start_chain(struct tavor_hmc *hmc, struct tavor_group *group, u32 hash)
{
	int err;

	err = xa_insert(&hmc->groups.chains, hash, group, GFP_KERNEL);
	if (err)
		return err;

	group->index = hash;
	err = tavor_mcg_write(hmc, group);
	if (err)
		xa_erase(&hmc->groups.chains, hash);
	return err;
}

static int tavor_mcg_join_chain(struct tavor_hmc *hmc, struct tavor_group *group,
				struct tavor_group *head)
{
	struct tavor_group *last = head;
	int err;

	err = tavor_number_alloc(hmc, TAVOR_ID_MCG, &group->index);
	if (err)
		return err;

	while (last->next)
		last = last->next;
	group->previous = last;
	last->next = group;
	err = tavor_mcg_write(hmc, group) ?: tavor_mcg_write(hmc, last);
	if (err) {
		last->next = NULL;
		tavor_number_free(hmc, TAVOR_ID_MCG, group->index);
	}
	return err;
}

static int tavor_mcg_create(struct tavor_hmc *hmc, const u8 *mgid, u32 qpn)
{
	struct tavor_groups *groups = &hmc->groups;
	struct tavor_group *group, *head;
	u16 hash;
	int err;

	err = tavor_cmd_mgid_hash(hmc->fw, mgid, &hash);
	if (err)
		return err;
	if (hash >= tavor_mcg_hashed(hmc)) {
		dev_err_ratelimited(hmc->fw->dev, "MGID_HASH gave %u, beyond the table\n", hash);
		return -EIO;
	}

	group = kzalloc_obj(*group);
	if (!group)
		return -ENOMEM;
	memcpy(group->entry.mgid, mgid, TAVOR_MGID_SIZE);
	group->entry.qpns[group->entry.members++] = qpn;

	head = xa_load(&groups->chains, hash);
	err = head ? tavor_mcg_join_chain(hmc, group, head) :
		     tavor_mcg_start_chain(hmc, group, hash);
	if (err) {
		kfree(group);
		return err;
	}
	rb_add(&group->node, &groups->by_mgid, tavor_mcg_less);
	WRITE_ONCE(groups->count, groups->count + 1);
	return 0;
}

static int tavor_mcg_add_member(struct tavor_hmc *hmc, struct tavor_group *group, u32 qpn)
{
	int err;

	if (tavor_mcg_find_member(group, qpn) >= 0)
		return 0;
	if (group->entry.members == hmc->fw->caps.max_group_qps) {
		dev_dbg(hmc->fw->dev, "multicast group %pI6 is full\n", group->entry.mgid);
		return -ENOMEM;
	}

	group->entry.qpns[group->entry.members++] = qpn;
	err = tavor_mcg_write(hmc, group);
	if (err)
		group->entry.members--;
	return err;
}

/* Attaching a member again does nothing. */
int tavor_mcg_attach(struct tavor_hmc *hmc, const u8 *mgid, u32 qpn)
{
	struct tavor_group *group;
	int err;

	mutex_lock(&hmc->groups.lock);
	group = tavor_mcg_of_node(rb_find(mgid, &hmc->groups.by_mgid, tavor_mcg_compare));
	err = group ? tavor_mcg_add_member(hmc, group, qpn) :
		      tavor_mcg_create(hmc, mgid, qpn);
	mutex_unlock(&hmc->groups.lock);
	return err;
}

static int tavor_mcg_remove(struct tavor_hmc *hmc, struct tavor_group *group)
{
	struct tavor_groups *groups = &hmc->groups;
	struct tavor_group *next = group->next;
	int err;

	rb_erase(&group->node, &groups->by_mgid);
	WRITE_ONCE(groups->count, groups->count - 1);
	if (next)
		next->previous = group->previous;

	if (group->previous) {
		group->previous->next = next;
		err = tavor_mcg_write(hmc, group->previous);
		tavor_number_free(hmc, TAVOR_ID_MCG, group->index);
	} else if (next) {
		/* A head's place is fixed by its hash, so its successor moves in. */
		swap(group->index, next->index);
		xa_store(&groups->chains, next->index, next, GFP_KERNEL);
		err = tavor_mcg_write(hmc, next);
		tavor_number_free(hmc, TAVOR_ID_MCG, group->index);
	} else {
		xa_erase(&groups->chains, group->index);
		memset(&group->entry, 0, sizeof(group->entry));
		err = tavor_mcg_write(hmc, group);
	}
	kfree(group);
	return err;
}

/* Fails only if the QP is not a member. If the card refuses the change, it is stopped. */
int tavor_mcg_detach(struct tavor_hmc *hmc, const u8 *mgid, u32 qpn)
{
	struct tavor_group *group;
	int slot;

	mutex_lock(&hmc->groups.lock);
	group = tavor_mcg_of_node(rb_find(mgid, &hmc->groups.by_mgid, tavor_mcg_compare));
	slot = group ? tavor_mcg_find_member(group, qpn) : -ENOENT;
	if (slot >= 0) {
		struct tavor_mcg_params *entry = &group->entry;

		entry->qpns[slot] = entry->qpns[--entry->members];
		if (entry->members ? tavor_mcg_write(hmc, group) :
				     tavor_mcg_remove(hmc, group))
			tavor_card_stop(hmc->fw, "WRITE_MGM failed to remove a member");
	}
	mutex_unlock(&hmc->groups.lock);

	if (slot < 0) {
		dev_dbg(hmc->fw->dev, "QP %#x is not in multicast group %pI6\n", qpn, mgid);
		return -EINVAL;
	}
	return 0;
}

void tavor_mcg_init(struct tavor_hmc *hmc)
{
	mutex_init(&hmc->groups.lock);
	hmc->groups.by_mgid = RB_ROOT;
	xa_init(&hmc->groups.chains);
}

/* Groups remain only if a consumer destroyed a QP that was still attached. */
void tavor_mcg_cleanup(struct tavor_hmc *hmc)
{
	struct tavor_group *group, *next;

	rbtree_postorder_for_each_entry_safe(group, next, &hmc->groups.by_mgid, node) {
		if (group->previous)
			tavor_number_free(hmc, TAVOR_ID_MCG, group->index);
		kfree(group);
	}
	xa_destroy(&hmc->groups.chains);
}
