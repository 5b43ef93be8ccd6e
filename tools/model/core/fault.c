/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Faults on request: "NAME KEY=VALUE FLAG...", several joined by semicolons.
 * A colon may stand for a space.
 */
#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/cutils.h"
#include "family.h"

typedef enum Key {
    KEY_OP, KEY_NTH, KEY_COUNT, KEY_STATUS, KEY_MS, KEY_CAUSE, KEY_QUIET,
    KEY_ANSWERING, KEY_PERSISTENT, KEY_FATAL, KEY_BAR, KEY_SIZE, KEY_EQN,
    KEY_CQN, KEY_QPN, KEY_OBJECT, KEY_WQE, KEY_SEND, KEY_SYNDROME, KEY_TYPE,
    KEY_SUBTYPE, KEY_PORT, KEY_TOKEN, KEY_OPCODE, KEY_VECTOR, KEY_KINDS
} Key;

static const struct {
    const char *name;
    uint64_t max;
} keys[KEY_KINDS] = {
    [KEY_OP] = { "op", 0xfff },
    [KEY_NTH] = { "nth", UINT32_MAX },
    [KEY_COUNT] = { "count", UINT32_MAX },
    [KEY_STATUS] = { "status", 0xff },
    [KEY_MS] = { "ms", UINT32_MAX },
    [KEY_CAUSE] = { "cause", 0xff },
    [KEY_QUIET] = { "quiet", 1 },
    [KEY_ANSWERING] = { "answering", 1 },
    [KEY_PERSISTENT] = { "persistent", 1 },
    [KEY_FATAL] = { "fatal", 1 },
    [KEY_BAR] = { "bar", 4 },
    [KEY_SIZE] = { "size", 2 * GiB },
    [KEY_EQN] = { "eqn", 63 },
    [KEY_CQN] = { "cqn", 0xffffff },
    [KEY_QPN] = { "qpn", 0xffffff },
    [KEY_OBJECT] = { "object", 0xffffff },
    [KEY_WQE] = { "wqe", UINT32_MAX },
    [KEY_SEND] = { "send", 1 },
    [KEY_SYNDROME] = { "syndrome", 0xff },
    [KEY_TYPE] = { "type", 0xff },
    [KEY_SUBTYPE] = { "subtype", 0xff },
    [KEY_PORT] = { "port", 3 },
    [KEY_TOKEN] = { "token", 0xffff },
    [KEY_OPCODE] = { "opcode", 0xff },
    [KEY_VECTOR] = { "vector", TAVOR_VECTORS - 1 },
};

typedef struct Request {
    Tavor *card;
    const char *name;
    uint32_t given;
    uint64_t values[KEY_KINDS];
    Error **errp;
} Request;

#define K(key) (1u << KEY_##key)
#define HAS(r, key) ((r)->given & K(key))
#define VALUE(r, key) ((r)->values[KEY_##key])
#define VALUE_OR(r, key, fallback) (HAS(r, key) ? VALUE(r, key) : (fallback))

enum { CAUSE_BUS_ERROR = 3, DEFAULT_RECURRENCE_MS = 500 };

static const char *const event_names[] = {
    [EVENT_COMPLETION] = "completion",
    [EVENT_PATH_MIGRATED] = "path-migrated",
    [EVENT_ESTABLISHED] = "established",
    [EVENT_SQ_DRAINED] = "sq-drained",
    [EVENT_CQ_ERROR] = "cq-error",
    [EVENT_QP_FATAL] = "qp-fatal",
    [EVENT_EE_FATAL] = "ee-fatal",
    [EVENT_MIGRATION_FAILED] = "migration-failed",
    [EVENT_CATASTROPHIC] = "catastrophic",
    [EVENT_PORT_CHANGE] = "port-change",
    [EVENT_COMMAND] = "command",
    [EVENT_ECC] = "ecc",
    [EVENT_EQ_OVERFLOW] = "eq-overflow",
    [EVENT_INVALID_REQUEST] = "invalid-request",
    [EVENT_ACCESS_VIOLATION] = "access-violation",
    [EVENT_SRQ_FATAL] = "srq-fatal",
    [EVENT_LAST_WQE] = "last-wqe",
    [EVENT_SRQ_LIMIT] = "srq-limit",
};

void tavor_fault_clear(Tavor *t)
{
    GHashTableIter cqs;
    void *cq;

    g_hash_table_iter_init(&cqs, t->objects[TABLE_CQ]);
    while (g_hash_table_iter_next(&cqs, NULL, &cq)) {
        tavor_cq_clear_faults(cq);
    }
    g_slist_free_full(t->faults.commands, g_free);
    t->faults = (TavorFaults) { 0 };
}

static bool inject_none(Request *r)
{
    Tavor *t = r->card;
    bool hanging = t->resetting && !timer_pending(&t->reset_timer);

    tavor_fault_clear(t);
    timer_del(&t->catastrophe_timer);
    t->reads_all_ones = false;
    if (hanging) {
        tavor_finish_reset(t);
    }
    return true;
}

/* The data path keeps running: stopping its DMA is the driver's job. */
void tavor_fault_catastrophe(void *card)
{
    Tavor *t = card;
    const TavorCatastrophe *catastrophe = &t->faults.catastrophe;
    bool was_engaged = tavor_engine_enter(t);

    t->stats.faults_fired++;
    for (unsigned i = 0; i < ERROR_BUFFER_WORDS; i++) {
        t->error_buffer[i] = 0xdead0000 + i;
    }
    t->error_buffer[0] = (uint32_t)catastrophe->cause << 24 | 1;
    t->firmware_dead = !catastrophe->answering;
    if (!catastrophe->quiet) {
        tavor_event_catastrophic(t);
    }
    tavor_engine_leave(t, was_engaged);
}

static bool inject_catastrophic(Request *r)
{
    Tavor *t = r->card;

    t->faults.catastrophe = (TavorCatastrophe) {
        .cause = VALUE(r, CAUSE),
        .quiet = VALUE(r, QUIET),
        .answering = VALUE(r, ANSWERING),
        .persistent = VALUE(r, PERSISTENT) || !t->powered,
        .delay = VALUE_OR(r, MS, DEFAULT_RECURRENCE_MS) * SCALE_MS,
    };
    if (t->powered) {
        tavor_fault_catastrophe(t);
    }
    return true;
}

const TavorCommandFault *tavor_fault_for_command(Tavor *t, unsigned opcode)
{
    TavorCommandFault *chosen = NULL;

    for (GSList *at = t->faults.commands; at; at = at->next) {
        TavorCommandFault *fault = at->data;

        if (fault->opcode >= 0 && fault->opcode != (int)opcode) {
            continue;
        }
        if (fault->skip) {
            fault->skip--;
        } else if (fault->remaining && !chosen) {
            fault->remaining--;
            t->stats.faults_fired++;
            chosen = fault;
        }
    }
    return chosen;
}

static bool add_command_fault(Request *r, TavorCommandFaultKind kind)
{
    TavorCommandFault fault = {
        .kind = kind,
        .opcode = HAS(r, OP) ? (int)VALUE(r, OP) : -1,
        .skip = VALUE_OR(r, NTH, 1) - 1,
        .remaining = VALUE_OR(r, COUNT, 1) ?: UINT64_MAX,
        .status = VALUE_OR(r, STATUS, kind == COMMAND_FAILS),
        .delay = VALUE(r, MS) * SCALE_MS,
    };

    if (!VALUE_OR(r, NTH, 1) || !VALUE_OR(r, STATUS, 1)) {
        error_setg(r->errp, "%s: nth and status cannot be 0", r->name);
        return false;
    }
    r->card->faults.commands = g_slist_append(r->card->faults.commands,
                                              g_memdup2(&fault, sizeof(fault)));
    return true;
}

static bool inject_command_failure(Request *r)
{
    return add_command_fault(r, COMMAND_FAILS);
}

static bool inject_late_command(Request *r)
{
    return add_command_fault(r, COMMAND_IS_LATE);
}

static bool inject_hanging_command(Request *r)
{
    return add_command_fault(r, COMMAND_HANGS);
}

static bool inject_stuck_command(Request *r)
{
    return add_command_fault(r, COMMAND_STICKS);
}

static bool inject_all_ones(Request *r)
{
    r->card->reads_all_ones = true;
    r->card->faults.off_the_bus = VALUE(r, PERSISTENT);
    pci_irq_deassert(PCI_DEVICE(r->card));
    return true;
}

static bool inject_pci_error(Request *r)
{
    Tavor *t = r->card;

    tavor_config_signal_error(t, VALUE(r, FATAL));
    /* PCI-X has no way to tell the driver but the error buffer. */
    if (!t->chip->pci_express) {
        t->faults.catastrophe = (TavorCatastrophe) { .cause = CAUSE_BUS_ERROR };
        tavor_fault_catastrophe(t);
    }
    return true;
}

static bool inject_lost_msix(Request *r)
{
    r->card->faults.lost_vectors |= HAS(r, VECTOR) ? BIT(VALUE(r, VECTOR))
                                                   : UINT32_MAX;
    return true;
}

static bool inject_bit_flips(Request *r)
{
    r->card->faults.bit_flips = true;
    return true;
}

static bool inject_lost_multicast(Request *r)
{
    r->card->faults.multicast_lost = true;
    return true;
}

static bool inject_lost_interrupts(Request *r)
{
    r->card->faults.interrupts_lost = true;
    return true;
}

static bool inject_hanging_reset(Request *r)
{
    r->card->faults.reset_hangs = true;
    return true;
}

static bool inject_ignored_reset(Request *r)
{
    r->card->faults.reset_ignored = true;
    return true;
}

static bool inject_ignored_eq_move(Request *r)
{
    r->card->faults.eq_move_ignored = true;
    return true;
}

static bool inject_lost_eq_move(Request *r)
{
    r->card->faults.eq_move_lost = true;
    return true;
}

int tavor_fault_map_event(Tavor *t, int from, int to)
{
    if (from < 0 || from == to ||
        !(t->faults.eq_move_ignored || t->faults.eq_move_lost)) {
        return to;
    }
    t->stats.faults_fired++;
    return t->faults.eq_move_lost ? -1 : from;
}

uint32_t tavor_fault_read_causes(Tavor *t, uint32_t value)
{
    if (!t->faults.cause_glitches) {
        return value;
    }
    t->faults.cause_glitches--;
    t->stats.faults_fired++;
    return UINT32_MAX;
}

static bool card_has(Request *r, unsigned feature, const char *name)
{
    if (!(r->card->family->features & feature)) {
        error_setg(r->errp, "%s: this card has no %s", r->name, name);
        return false;
    }
    return true;
}

static bool inject_lost_error_receives(Request *r)
{
    if (!card_has(r, FEATURE_ICM, "doorbell records")) {
        return false;
    }
    r->card->faults.error_receives_lost = true;
    return true;
}

static bool inject_icm_check(Request *r)
{
    if (!card_has(r, FEATURE_ICM, "ICM")) {
        return false;
    }
    r->card->family->check_host_memory(r->card);
    return true;
}

static bool inject_cause_glitch(Request *r)
{
    if (!card_has(r, FEATURE_EVENT_CAUSES, "event cause register")) {
        return false;
    }
    r->card->faults.cause_glitches = VALUE_OR(r, COUNT, 1) ?: UINT64_MAX;
    return true;
}

static bool inject_no_srq(Request *r)
{
    r->card->faults.no_srq = true;
    return true;
}

static bool inject_ignored_sync(Request *r)
{
    r->card->faults.sync_ignored = true;
    return true;
}

static bool inject_refused_nop(Request *r)
{
    r->card->faults.nop_refused = !VALUE(r, QUIET);
    r->card->faults.nop_stalls = VALUE(r, QUIET);
    return true;
}

static bool inject_invalidating_sends(Request *r)
{
    if (!VALUE_OR(r, NTH, 1)) {
        error_setg(r->errp, "%s: nth cannot be 0", r->name);
        return false;
    }
    r->card->faults.first_invalidating_send = VALUE_OR(r, NTH, 1);
    return true;
}

bool tavor_fault_send_invalidates(Tavor *t)
{
    if (t->faults.first_invalidating_send > 1) {
        t->faults.first_invalidating_send--;
        return false;
    }
    t->stats.faults_fired += t->faults.first_invalidating_send;
    return t->faults.first_invalidating_send;
}

static bool inject_bar(Request *r)
{
    uint64_t size = VALUE(r, SIZE);

    if (VALUE(r, BAR) % 2 ||
        (HAS(r, SIZE) && (!is_power_of_2(size) || size < 4 * KiB))) {
        error_setg(r->errp, "%s: bar is 0, 2 or 4, and size a power of two "
                   "from 4096", r->name);
        return false;
    }
    r->card->bar_sizes[VALUE(r, BAR) / 2] = size;
    return true;
}

static void *fault_find_object(Request *r, TavorTableKind kind, uint32_t number)
{
    void *object = tavor_object_find(r->card, kind, number);

    if (!object) {
        error_setg(r->errp, "%s: the card has no %s 0x%x", r->name,
                   tavor_table_name(kind), number);
    }
    return object;
}

/* Finds a CQ by its number, or as the receive or send CQ of a QP. */
static TavorCQ *fault_find_cq(Request *r)
{
    TavorQP *qp;

    if (!HAS(r, CQN) == !HAS(r, QPN)) {
        error_setg(r->errp, "%s needs either cqn or qpn", r->name);
        return NULL;
    }
    if (HAS(r, CQN)) {
        return fault_find_object(r, TABLE_CQ, VALUE(r, CQN));
    }
    qp = fault_find_object(r, TABLE_QP, VALUE(r, QPN));
    return !qp ? NULL : VALUE(r, SEND) ? qp->send_cq : qp->receive_cq;
}

static bool inject_eq_overflow(Request *r)
{
    int eqn = HAS(r, EQN) ? (int)VALUE(r, EQN)
                          : r->card->event_map[EVENT_PORT_CHANGE];
    TavorEQ *eq = fault_find_object(r, TABLE_EQ, eqn);

    if (eq) {
        tavor_eq_overflow(eq);
    }
    return eq;
}

static bool inject_cq_overrun(Request *r)
{
    TavorCQ *cq = fault_find_cq(r);

    if (cq) {
        tavor_cq_fail(cq, CQ_ERROR_OVERRUN);
    }
    return cq;
}

static bool inject_cqe(Request *r)
{
    TavorCQ *cq = fault_find_cq(r);
    uint8_t cqe[ENTRY_SIZE] = { 0 };
    bool is_send = VALUE(r, SEND);

    if (!cq) {
        return false;
    }
    tavor_set(cqe, CQE_QPN, VALUE_OR(r, OBJECT, VALUE(r, QPN)));
    tavor_set(cqe, CQE_WQE, VALUE(r, WQE));
    if (HAS(r, SYNDROME)) {
        tavor_set(cqe, CQE_SYNDROME, VALUE(r, SYNDROME));
        tavor_set(cqe, CQE_DOORBELLS, VALUE(r, COUNT));
        tavor_set(cqe, CQE_OPCODE,
                  is_send ? CQE_OPCODE_SEND_ERROR : CQE_OPCODE_RECEIVE_ERROR);
    } else {
        tavor_set(cqe, CQE_IS_SEND, is_send);
        tavor_set(cqe, CQE_OPCODE, is_send ? SEND_SEND : OP_SEND_ONLY);
    }
    tavor_cq_post(cq, cqe, URGENCY_SOLICITED);
    return true;
}

void tavor_fault_replace_cqe(Tavor *t, TavorCQEFault **fault, uint8_t *cqe)
{
    g_autofree TavorCQEFault *wrong = g_steal_pointer(fault);

    if (wrong) {
        t->stats.faults_fired++;
        for (int i = 0; i < ENTRY_SIZE; i++) {
            cqe[i] = (cqe[i] & ~wrong->mask[i]) | wrong->bits[i];
        }
    }
}

static void replace_cqe_field(Request *r, Key key, TavorCQEFault *fault,
                              TavorField field)
{
    if (r->given & BIT(key)) {
        tavor_set(fault->mask, field, UINT32_MAX);
        tavor_set(fault->bits, field, r->values[key]);
    }
}

static bool inject_cqe_replacement(Request *r)
{
    TavorCQEFault *fault;
    TavorCQ *cq;

    if (!HAS(r, OBJECT) && !HAS(r, WQE) && !HAS(r, OPCODE)) {
        error_setg(r->errp, "%s needs object=, wqe= or opcode=", r->name);
        return false;
    }
    cq = fault_find_cq(r);
    if (!cq) {
        return false;
    }
    fault = g_new0(TavorCQEFault, 1);
    replace_cqe_field(r, KEY_OBJECT, fault, CQE_QPN);
    replace_cqe_field(r, KEY_WQE, fault, CQE_WQE);
    replace_cqe_field(r, KEY_OPCODE, fault, CQE_OPCODE);
    g_free(cq->faults[VALUE(r, SEND)]);
    cq->faults[VALUE(r, SEND)] = fault;
    return true;
}

/* The EQ to which the card would send such an event. */
static int default_eq_for_event(Tavor *t, unsigned type, uint32_t object)
{
    TavorCQ *cq = tavor_object_find(t, TABLE_CQ, object);

    if (cq && (type == EVENT_COMPLETION || type == EVENT_CQ_ERROR)) {
        return type == EVENT_CQ_ERROR ? tavor_cq_error_eq(cq)
                                      : (int)cq->completion_eq;
    }
    if (type < EVENT_TYPES && t->event_map[type] >= 0) {
        return t->event_map[type];
    }
    return t->event_map[EVENT_PORT_CHANGE];
}

/* Only the entry is written: the object's state does not change. */
static bool inject_event(Request *r)
{
    unsigned type = VALUE(r, TYPE);
    uint32_t object = VALUE_OR(r, OBJECT, VALUE(r, TOKEN));
    uint8_t eqe[ENTRY_SIZE] = { 0 };
    int eqn;

    if (HAS(r, QPN) && type != EVENT_COMPLETION && type != EVENT_CQ_ERROR) {
        object = VALUE(r, QPN);
    } else if (HAS(r, QPN)) {
        TavorCQ *cq = fault_find_cq(r);

        if (!cq) {
            return false;
        }
        object = cq->ring.object.number;
    }
    eqn = HAS(r, EQN) ? (int)VALUE(r, EQN)
                      : default_eq_for_event(r->card, type, object);
    if (!fault_find_object(r, TABLE_EQ, eqn)) {
        return false;
    }
    tavor_set(eqe, EQE_TYPE, type);
    tavor_set(eqe, EQE_SUBTYPE, VALUE(r, SUBTYPE));
    tavor_set(eqe, EQE_OBJECT, object);
    tavor_set(eqe, EQE_PORT, VALUE(r, PORT));
    tavor_set(eqe, EQE_SYNDROME, VALUE_OR(r, SYNDROME, type == EVENT_CQ_ERROR));
    tavor_eq_post(r->card, eqn, eqe);
    return true;
}

enum { AT_POWER_ON = 1, LATER = 2, ANY_TIME = AT_POWER_ON | LATER };

#define WHICH_COMMAND (K(OP) | K(NTH) | K(COUNT))
#define WHICH_CQ (K(CQN) | K(QPN) | K(SEND))

typedef struct FaultType {
    const char *name;
    bool (*inject)(Request *r);
    unsigned when;
    uint32_t required, optional;
} FaultType;

static const FaultType fault_types[] = {
    { "none", inject_none, LATER, 0, 0 },
    { "catastrophic", inject_catastrophic, ANY_TIME, 0,
      K(CAUSE) | K(QUIET) | K(ANSWERING) | K(PERSISTENT) | K(MS) },
    { "cmd-fail", inject_command_failure, ANY_TIME, 0,
      WHICH_COMMAND | K(STATUS) },
    { "cmd-late", inject_late_command, ANY_TIME, K(MS), WHICH_COMMAND },
    { "cmd-hang", inject_hanging_command, ANY_TIME, 0, WHICH_COMMAND },
    { "cmd-stuck", inject_stuck_command, ANY_TIME, 0, WHICH_COMMAND },
    { "all-ones", inject_all_ones, LATER, 0, K(PERSISTENT) },
    { "pci-error", inject_pci_error, LATER, 0, K(FATAL) },
    { "msix-lost", inject_lost_msix, ANY_TIME, 0, K(VECTOR) },
    { "irq-lost", inject_lost_interrupts, ANY_TIME, 0, 0 },
    { "bit-flip", inject_bit_flips, ANY_TIME, 0, 0 },
    { "multicast-lost", inject_lost_multicast, ANY_TIME, 0, 0 },
    { "reset-hang", inject_hanging_reset, ANY_TIME, 0, 0 },
    { "reset-ignored", inject_ignored_reset, ANY_TIME, 0, 0 },
    { "eq-move-ignored", inject_ignored_eq_move, ANY_TIME, 0, 0 },
    { "eq-move-lost", inject_lost_eq_move, ANY_TIME, 0, 0 },
    { "ecr-glitch", inject_cause_glitch, ANY_TIME, 0, K(COUNT) },
    { "error-receives-lost", inject_lost_error_receives, ANY_TIME, 0, 0 },
    { "icm-check", inject_icm_check, LATER, 0, 0 },
    { "no-srq", inject_no_srq, ANY_TIME, 0, 0 },
    { "sync-ignored", inject_ignored_sync, ANY_TIME, 0, 0 },
    { "nop-refused", inject_refused_nop, ANY_TIME, 0, K(QUIET) },
    { "send-invalidate", inject_invalidating_sends, ANY_TIME, 0, K(NTH) },
    { "bar-missing", inject_bar, AT_POWER_ON, K(BAR), 0 },
    { "bar-size", inject_bar, AT_POWER_ON, K(BAR) | K(SIZE), 0 },
    { "eq-overflow", inject_eq_overflow, LATER, 0, K(EQN) },
    { "cq-overrun", inject_cq_overrun, LATER, 0, WHICH_CQ },
    { "cqe", inject_cqe, LATER, 0,
      WHICH_CQ | K(OBJECT) | K(WQE) | K(SYNDROME) | K(COUNT) },
    { "cqe-replace", inject_cqe_replacement, LATER, 0,
      WHICH_CQ | K(OBJECT) | K(WQE) | K(OPCODE) },
    { "event", inject_event, LATER, K(TYPE),
      K(OBJECT) | K(QPN) | K(SEND) | K(EQN) | K(SUBTYPE) | K(PORT) | K(TOKEN) |
      K(SYNDROME) },
};

static bool fault_parse_value(Request *r, Key key, const char *text)
{
    uint64_t *value = &r->values[key];

    for (*value = 0; key == KEY_OP && *value < TAVOR_OPCODES; ++*value) {
        if (!g_strcmp0(text, tavor_command_name(r->card, *value))) {
            return true;
        }
    }
    for (*value = 0; key == KEY_TYPE && *value < ARRAY_SIZE(event_names);
         ++*value) {
        if (!g_strcmp0(text, event_names[*value])) {
            return true;
        }
    }
    return !qemu_strtou64(text, NULL, 0, value) && *value <= keys[key].max;
}

static bool fault_parse_word(Request *r, const FaultType *type,
                             const char *word)
{
    g_auto(GStrv) pair = g_strsplit(word, "=", 2);

    for (Key key = 0; key < KEY_KINDS; key++) {
        if ((type->required | type->optional) & BIT(key) &&
            g_str_equal(pair[0], keys[key].name)) {
            const char *flag_value = keys[key].max == 1 ? "1" : "";

            if (!fault_parse_value(r, key, pair[1] ?: flag_value)) {
                error_setg(r->errp, "%s: bad value in '%s'", r->name, word);
                return false;
            }
            r->given |= BIT(key);
            return true;
        }
    }
    error_setg(r->errp, "%s does not take '%s'", r->name, pair[0]);
    return false;
}

static const FaultType *fault_find_type(const char *name, Error **errp)
{
    g_autoptr(GString) known = g_string_new(NULL);

    for (size_t i = 0; i < ARRAY_SIZE(fault_types); i++) {
        if (g_str_equal(name, fault_types[i].name)) {
            return &fault_types[i];
        }
        g_string_append_printf(known, " %s", fault_types[i].name);
    }
    error_setg(errp, "unknown fault '%s'; there are:%s", name, known->str);
    return NULL;
}

static bool inject_one_fault(Tavor *t, char *text, Error **errp)
{
    g_auto(GStrv) words = g_strsplit_set(g_strstrip(text), " :", 0);
    const FaultType *type = fault_find_type(words[0] ?: "", errp);
    Request r = { .card = t, .name = words[0], .errp = errp };

    if (!type) {
        return false;
    }
    if (!(type->when & (t->powered ? LATER : AT_POWER_ON))) {
        error_setg(errp, "%s works only %s", r.name,
                   t->powered ? "from power-on" : "on a running card");
        return false;
    }
    for (char **word = words + 1; *word; word++) {
        if (**word && !fault_parse_word(&r, type, *word)) {
            return false;
        }
    }
    if (type->required & ~r.given) {
        error_setg(errp, "%s needs %s=", r.name,
                   keys[ctz32(type->required & ~r.given)].name);
        return false;
    }
    return type->inject(&r);
}

bool tavor_fault_inject(Tavor *t, const char *request, Error **errp)
{
    g_auto(GStrv) faults = g_strsplit(*request ? request : " ", ";", 0);

    for (char **fault = faults; *fault; fault++) {
        if (!inject_one_fault(t, *fault, errp)) {
            return false;
        }
    }
    return true;
}
