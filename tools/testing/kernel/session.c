// SPDX-License-Identifier: GPL-2.0
/* The device file, its sessions, and the RDMA client behind them. */

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "consumer.h"

/* guards the two below */
static DEFINE_MUTEX(sessions_lock);
static LIST_HEAD(sessions);
static struct ib_device *first_device;

void log_event(struct session *session, u32 type, u32 handle)
{
	struct event event = { type, handle };

	kfifo_in_spinlocked(&session->events, &event, 1, &session->event_lock);
	wake_up(&session->wait);
}

static void device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	if (event->event == IB_EVENT_DEVICE_FATAL)
		log_event(container_of(handler, struct session, handler), event->event, 0);
}

/* Waits up to "ms" for "count" events, and gives all that there are. */
static int verb_events(struct session *session)
{
	u64 count = get(session, "count");
	struct event event;

	wait_event_interruptible_timeout(session->wait, kfifo_len(&session->events) >= count,
					 msecs_to_jiffies(get(session, "ms")));
	while (kfifo_out_spinlocked(&session->events, &event, 1, &session->event_lock))
		say(session, "type=%u handle=%u;", event.type, event.handle);
	return 0;
}

static int verb_status(struct session *session)
{
	put(session, "attached", !!session->device);
	put(session, "flushes", atomic_read(&session->flushes));
	return 0;
}

static const struct verb {
	const char *name;
	int (*run)(struct session *session);
	/* for a verb that acts on the object that "on" names */
	int (*act)(struct session *session, struct object *object);
	enum kind kind;
	bool outlives_device;
} verbs[] = {
	{ "send", .act = verb_send, .kind = KIND_QP },
	{ "receive", .act = verb_receive, .kind = KIND_QP },
	{ "srq_receive", .act = verb_receive, .kind = KIND_SRQ },
	{ "poll", .act = verb_poll, .kind = KIND_CQ },
	{ "arm", .act = verb_arm, .kind = KIND_CQ },
	{ "resize", .act = verb_resize, .kind = KIND_CQ },
	{ "modify", .act = verb_modify, .kind = KIND_QP },
	{ "query_qp", .act = verb_query_qp, .kind = KIND_QP },
	{ "multicast", .act = verb_multicast, .kind = KIND_QP },
	{ "drain", .act = verb_drain, .kind = KIND_QP },
	{ "limit", .act = verb_limit, .kind = KIND_SRQ },
	{ "query_srq", .act = verb_query_srq, .kind = KIND_SRQ },
	{ "query_ah", .act = verb_query_ah, .kind = KIND_AH },
	{ "map", .act = verb_map, .kind = KIND_MR },
	{ "churn", .act = verb_churn, .kind = KIND_QP },
	{ "store", .act = verb_store, .kind = KIND_PD },
	{ "load", .act = verb_load, .kind = KIND_PD },
	{ "pd", verb_pd },
	{ "cq", verb_cq },
	{ "srq", verb_srq },
	{ "qp", verb_qp },
	{ "ah", verb_ah },
	{ "mr", verb_mr },
	{ "destroy", verb_destroy },
	{ "query_device", verb_query_device },
	{ "query_port", verb_query_port },
	{ "events", verb_events, .outlives_device = true },
	{ "status", verb_status, .outlives_device = true },
};

static int dispatch(struct session *session, const char *name)
{
	const struct verb *verb;
	struct object *object;

	for (verb = verbs; verb < verbs + ARRAY_SIZE(verbs); verb++) {
		if (strcmp(verb->name, name))
			continue;
		if (!session->device && !verb->outlives_device)
			return -ENODEV;
		if (verb->run)
			return verb->run(session);
		object = find(session, "on", verb->kind);
		return object ? verb->act(session, object) : -EBADF;
	}
	return -EBADRQC;
}

/* Makes the task's nth allocation from now fail. Returns what was left of the last count. */
static u32 swap_fail_nth(u32 nth)
{
#ifdef CONFIG_FAULT_INJECTION
	return xchg(&current->fail_nth, nth);
#else
	return 0;
#endif
}

static void serve(struct session *session)
{
	const char *name;
	int err;

	session->rest = session->request;
	session->num_pairs = 0;
	session->malformed = false;
	session->reply_length = 0;
	session->reply_read = 0;
	name = strsep(&session->rest, " ");
	next_record(session);

	swap_fail_nth(get(session, "fail_nth"));
	err = dispatch(session, name);
	say(session, ";fail_nth=%u ", swap_fail_nth(0));
	say(session, "err=%d\n", session->malformed ? -EBADRQC : err);
	session->reply[session->reply_length - 1] = '\n';
}

/* A request may come in pieces. The next must wait until its reply has been read. */
static ssize_t session_write(struct file *file, const char __user *text, size_t size,
			     loff_t *offset)
{
	struct session *session = file->private_data;
	ssize_t result = size;

	mutex_lock(&session->lock);
	if (size > MAX_LINE - session->request_length) {
		result = -E2BIG;
	} else if (copy_from_user(session->request + session->request_length, text, size)) {
		result = -EFAULT;
	} else if (size) {
		session->request_length += size;
		if (session->request[session->request_length - 1] == '\n') {
			session->request[session->request_length - 1] = '\0';
			session->request_length = 0;
			serve(session);
		}
	}
	mutex_unlock(&session->lock);
	return result;
}

static ssize_t session_read(struct file *file, char __user *text, size_t size, loff_t *offset)
{
	struct session *session = file->private_data;
	loff_t position;
	ssize_t result;

	mutex_lock(&session->lock);
	position = session->reply_read;
	result = simple_read_from_buffer(text, size, &position, session->reply,
					 session->reply_length);
	session->reply_read = position;
	mutex_unlock(&session->lock);
	return result;
}

static void free_session(struct session *session)
{
	kvfree(session->request);
	kvfree(session->reply);
	kfree(session);
}

static int session_open(struct inode *inode, struct file *file)
{
	struct session *session = kzalloc(sizeof(*session), GFP_KERNEL);

	if (!session)
		return -ENOMEM;
	session->request = kvmalloc(MAX_LINE, GFP_KERNEL);
	session->reply = kvmalloc(MAX_LINE, GFP_KERNEL);
	if (!session->request || !session->reply) {
		free_session(session);
		return -ENOMEM;
	}
	mutex_init(&session->lock);
	spin_lock_init(&session->event_lock);
	init_waitqueue_head(&session->wait);
	xa_init(&session->objects);
	INIT_KFIFO(session->events);

	mutex_lock(&sessions_lock);
	list_add(&session->link, &sessions);
	session->device = first_device;
	if (first_device) {
		INIT_IB_EVENT_HANDLER(&session->handler, first_device, device_event);
		ib_register_event_handler(&session->handler);
	}
	mutex_unlock(&sessions_lock);

	file->private_data = session;
	return stream_open(inode, file);
}

static void leave_device(struct session *session)
{
	mutex_lock(&session->lock);
	if (session->device) {
		destroy_all(session);
		ib_unregister_event_handler(&session->handler);
		session->device = NULL;
	}
	mutex_unlock(&session->lock);
}

static int session_release(struct inode *inode, struct file *file)
{
	struct session *session = file->private_data;

	mutex_lock(&sessions_lock);
	leave_device(session);
	list_del(&session->link);
	mutex_unlock(&sessions_lock);
	free_session(session);
	return 0;
}

static const struct file_operations session_ops = {
	.owner = THIS_MODULE,
	.open = session_open,
	.release = session_release,
	.read = session_read,
	.write = session_write,
};

static struct miscdevice misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &session_ops,
};

static int add_device(struct ib_device *device)
{
	mutex_lock(&sessions_lock);
	if (!first_device)
		first_device = device;
	mutex_unlock(&sessions_lock);
	return 0;
}

static void remove_device(struct ib_device *device, void *data)
{
	struct session *session;

	mutex_lock(&sessions_lock);
	if (device == first_device) {
		first_device = NULL;
		list_for_each_entry(session, &sessions, link)
			leave_device(session);
	}
	mutex_unlock(&sessions_lock);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_device,
	.remove = remove_device,
};

static int __init consumer_init(void)
{
	int err;

	work_init();
	err = ib_register_client(&client);
	if (err)
		return err;
	err = misc_register(&misc);
	if (err)
		ib_unregister_client(&client);
	return err;
}

static void __exit consumer_exit(void)
{
	misc_deregister(&misc);
	ib_unregister_client(&client);
}

module_init(consumer_init);
module_exit(consumer_exit);
MODULE_DESCRIPTION("An RDMA consumer that tests steer");
MODULE_LICENSE("GPL");
