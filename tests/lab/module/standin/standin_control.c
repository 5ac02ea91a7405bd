// SPDX-License-Identifier: MIT
/* The files in /proc, and the commands that standin.h lists. */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/rtnetlink.h>
#include <linux/seq_file.h>
#include <linux/string_helpers.h>
#include <linux/utsname.h>
#include <rdma/ib_mad.h>

#include "standin.h"

#define FIRST_GUID 0x0a1b2c3d4e5f0000
#define MAX_LINE 1024
#define MAX_NUMBERS 4

static const char *const kind_names[KINDS] = { "hw",	  "pma",   "pma_ext", "query",	   "pkey",
					       "ethtool", "pause", "fec",     "link_state" };
static const char *const mode_names[MODES] = { "plain", "roce", "lag", "switchdev" };

static LIST_HEAD(adapters);
static DEFINE_MUTEX(adapters_lock); /* the driver hooks never take it */

struct request {
	struct adapter *adapter;
	struct port *port;
	u32 port_number;
	char **words; /* after the verb, up to a NULL */
	u64 numbers[MAX_NUMBERS];
};

static struct adapter *find_adapter(const char *name)
{
	struct adapter *adapter;

	list_for_each_entry(adapter, &adapters,
			    link) if (!strcmp(adapter->name, name)) return adapter;
	return NULL;
}

static int new_adapter(const char *name, u64 ports)
{
	static u64 guid;
	struct adapter *adapter = ports <= MAX_PORTS ? ib_alloc_device(adapter, ib) : NULL;

	if (!adapter)
		return -EINVAL;
	strscpy(adapter->name, name, sizeof(adapter->name));
	strscpy(adapter->firmware_version, "stand-in", sizeof(adapter->firmware_version));
	adapter->ib.node_type = ports ? RDMA_NODE_IB_CA : RDMA_NODE_IB_SWITCH;
	adapter->ib.is_switch = !ports;
	adapter->ib.phys_port_cnt = ports ?: 1;
	adapter->ib.node_guid = cpu_to_be64(FIRST_GUID + ++guid);
	snprintf(adapter->ib.node_desc, IB_DEVICE_NODE_DESC_MAX, "%.30s %.30s", utsname()->nodename,
		 name);
	adapter->last_port = ports;
	adapter->ports = kvcalloc(ports + 1, sizeof(*adapter->ports), GFP_KERNEL);
	if (!adapter->ports) {
		ib_dealloc_device(&adapter->ib);
		return -ENOMEM;
	}
	for (struct port *port = adapter->ports; port <= &adapter->ports[ports]; port++) {
		port->adapter = adapter;
		port->layer = IB_LINK_LAYER_INFINIBAND;
		port->attr = (struct ib_port_attr){
			.state = IB_PORT_ACTIVE,
			.phys_state = IB_PORT_PHYS_STATE_LINK_UP,
			.active_width = IB_WIDTH_4X,
			.active_speed = IB_SPEED_EDR,
			.lid = guid,
			.sm_lid = 1,
		};
		port->pkeys[0] = IB_DEFAULT_PKEY_FULL;
		add_pma_counters(port);
	}
	list_add_tail(&adapter->link, &adapters);
	return 0;
}

static int do_register(struct request *r)
{
	return register_adapter(r->adapter);
}

static int do_planes_of(struct request *r)
{
	struct adapter *adapter = r->adapter, *parent = find_adapter(r->words[0]);

	if (!parent || !parent->registered || !parent->function || adapter->function)
		return -EINVAL;
	adapter->function = parent->function;
	adapter->function->users++;
	adapter->ib.node_guid = parent->ib.node_guid;
	for (u32 number = 1; number <= adapter->last_port; number++)
		adapter->ports[number].attr.lid = parent->ports[parent->last_port].attr.lid;
	return register_sub_device(adapter, parent);
}

static int remove_adapter(struct adapter *adapter, bool keep_function)
{
#if HAS_SUB_DEVICES
	if (adapter->registered && adapter->ib.parent && ib_device_try_get(&adapter->ib))
		ib_del_sub_device_and_put(&adapter->ib);
#endif
	unregister_adapter(&adapter->ib);
	for (u32 number = 0; number <= adapter->last_port; number++) {
		struct port *port = &adapter->ports[number];

		unplug(port);
		free_bank(&port->hw);
		free_bank(&port->pma);
		free_bank(&port->ethtool);
		free_bank(&port->fec);
	}
	put_function(adapter->function, keep_function);
	kvfree(adapter->ports);
	list_del(&adapter->link);
	ib_dealloc_device(&adapter->ib);
	return 0;
}

static int do_remove(struct request *r)
{
	return remove_adapter(r->adapter, false);
}

static int do_unload(struct request *r)
{
	return remove_adapter(r->adapter, true);
}

static int do_function(struct request *r)
{
	return get_function(r->adapter, r->words[0], r->words[1]);
}

static int do_sensors(struct request *r)
{
	return add_sensors(r->adapter);
}

static int do_infiniband(struct request *r)
{
	if (r->adapter->registered)
		return -EBUSY;
	r->adapter->is_infiniband = true;
	return 0;
}

static int do_guid(struct request *r)
{
	r->adapter->ib.node_guid = cpu_to_be64(r->numbers[0]);
	return 0;
}

static int do_firmware(struct request *r)
{
	return strscpy(r->adapter->firmware_version, r->words[0], IB_FW_VERSION_NAME_MAX) < 0
		       ? -EINVAL
		       : 0;
}

static int do_pci_id(struct request *r)
{
	if (!r->adapter->function || !r->numbers[0])
		return -EINVAL;
	return set_pci_id(r->adapter->function, r->numbers[0], r->numbers[1]);
}

static int do_physfn(struct request *r)
{
	const struct adapter *other = find_adapter(r->words[0]);

	if (!other || !other->function || !r->adapter->function)
		return -ENODEV;
	return sysfs_create_link(&r->adapter->function->dev.kobj, &other->function->dev.kobj,
				 "physfn");
}

static int do_mode(struct request *r)
{
	int mode = match_string(mode_names, MODES, r->words[0]);

	if (mode < 0 || r->adapter->registered || !r->adapter->last_port)
		return -EINVAL;
	r->adapter->mode = mode;
	return 0;
}

static int do_pma_width(struct request *r)
{
	r->adapter->pma_width = r->numbers[0];
	return 0;
}

static int do_delay(struct request *r)
{
	WRITE_ONCE(r->adapter->delay_ms, r->numbers[0]);
	return 0;
}

static int parse_kinds(char **words, unsigned long *out)
{
	unsigned long kinds = 0;

	for (; *words; words++) {
		int kind = match_string(kind_names, KINDS, *words);

		if (kind >= 0)
			kinds |= BIT(kind);
		else if (!strcmp(*words, "all"))
			kinds = ~0UL;
		else if (strcmp(*words, "none"))
			return -EINVAL;
	}
	WRITE_ONCE(*out, kinds);
	return 0;
}

static int do_hang(struct request *r)
{
	unsigned long kinds;
	int error = parse_kinds(r->words, &kinds);

	if (!error)
		set_hanging(r->adapter, kinds);
	return error;
}

static int do_fail(struct request *r)
{
	return parse_kinds(r->words, &r->adapter->failing);
}

static int set_counter(struct request *r, struct bank *bank, bool may_add, unsigned int flags)
{
	struct counter *counter = find_counter(bank, r->words[0]);

	if (!counter && !may_add)
		return -ENOENT;
	if (!counter)
		counter = add_counter(bank, r->words[0], flags);
	spin_lock(&counters_lock);
	counter->value = r->numbers[0];
	counter->since_ns = ktime_get_ns();
	spin_unlock(&counters_lock);
	return 0;
}

static int do_hw(struct request *r)
{
	return set_counter(r, &r->port->hw, !r->adapter->registered, 0);
}

static int do_optional(struct request *r)
{
	return set_counter(r, &r->port->hw, !r->adapter->registered, IB_STAT_FLAG_OPTIONAL);
}

static int do_pma(struct request *r)
{
	return set_counter(r, pma_of(r->port), false, 0);
}

static int set_under_rtnl(struct request *r, struct bank *bank)
{
	if (!find_counter(bank, r->words[0])) {
		rtnl_lock();
		add_counter(bank, r->words[0], 0);
		rtnl_unlock();
	}
	return set_counter(r, bank, false, 0);
}

static int do_ethtool(struct request *r)
{
	return set_under_rtnl(r, &r->port->ethtool);
}

static int do_fec(struct request *r)
{
	return set_under_rtnl(r, &r->port->fec);
}

/* Without a new name, the counter goes. */
static int rename_ethtool(struct bank *bank, const char *old, const char *new)
{
	const struct counter *counter = find_counter(bank, old);
	int i;

	if (!counter)
		return -ENOENT;
	i = counter - bank->counters;
	rtnl_lock();
	kfree(bank->names[i].name);
	bank->names[i].name = kstrdup(new, GFP_KERNEL | __GFP_NOFAIL);
	for (bank->count -= !new; !new &&i < bank->count; i++) {
		bank->names[i] = bank->names[i + 1];
		bank->counters[i] = bank->counters[i + 1];
	}
	rtnl_unlock();
	return 0;
}

static int do_rename(struct request *r)
{
	return rename_ethtool(&r->port->ethtool, r->words[0], r->words[1]);
}

static int do_forget(struct request *r)
{
	return rename_ethtool(&r->port->ethtool, r->words[0], NULL);
}

static struct counter *find_any_counter(struct port *port, const char *name)
{
	const struct bank *banks[] = { &port->hw, pma_of(port), &port->ethtool, &port->fec };
	struct counter *counter = NULL;

	for (int i = 0; i < ARRAY_SIZE(banks) && !counter; i++)
		counter = find_counter(banks[i], name);
	return counter;
}

static int do_add(struct request *r)
{
	struct counter *counter = find_any_counter(r->port, r->words[0]);

	if (!counter)
		return -ENOENT;
	spin_lock(&counters_lock);
	counter->value += r->numbers[0];
	spin_unlock(&counters_lock);
	return 0;
}

static int set_pace(struct request *r, bool burst)
{
	struct counter *c = find_any_counter(r->port, r->words[0]);
	const u64 *n = r->numbers;
	u64 now;

	if (!c)
		return -ENOENT;
	spin_lock(&counters_lock);
	now = ktime_get_ns();
	c->value = value_at(c, now);
	c->since_ns = now;
	if (burst)
		c->burst = (struct burst){ n[0], now + n[1] * NSEC_PER_MSEC, n[2] * NSEC_PER_MSEC,
					   n[3] * NSEC_PER_MSEC };
	else
		c->per_second = n[0];
	spin_unlock(&counters_lock);
	return 0;
}

static int do_rate(struct request *r)
{
	return set_pace(r, false);
}

static int do_burst(struct request *r)
{
	return set_pace(r, true);
}

static int do_state(struct request *r)
{
	spin_lock(&counters_lock);
	r->port->attr.state = r->numbers[0];
	r->port->attr.phys_state = r->numbers[1];
	spin_unlock(&counters_lock);
	return 0;
}

static int do_speed(struct request *r)
{
	spin_lock(&counters_lock);
	r->port->attr.active_width = r->numbers[0];
	r->port->attr.active_speed = r->numbers[1];
	spin_unlock(&counters_lock);
	return 0;
}

static int do_layer(struct request *r)
{
	r->port->layer = r->numbers[0];
	return 0;
}

static int do_caps(struct request *r)
{
	r->port->attr.port_cap_flags = r->numbers[0];
	return 0;
}

static int do_pfc(struct request *r)
{
	WRITE_ONCE(r->port->pfc_mask, r->numbers[0]);
	return 0;
}

static int do_mbps(struct request *r)
{
	WRITE_ONCE(r->port->mbps, r->numbers[0]);
	return 0;
}

static int do_port_name(struct request *r)
{
	return strscpy(r->port->port_name, r->words[0], IFNAMSIZ) < 0 ? -EINVAL : 0;
}

static int do_lid(struct request *r)
{
	spin_lock(&counters_lock);
	r->port->attr.lid = r->numbers[0];
	r->port->attr.sm_lid = r->numbers[1];
	spin_unlock(&counters_lock);
	return 0;
}

static int do_pkey(struct request *r)
{
	if (r->numbers[0] >= INFINIBAND_PKEYS)
		return -EINVAL;
	WRITE_ONCE(r->port->pkeys[r->numbers[0]], r->numbers[1]);
	return 0;
}

static int do_down_reason(struct request *r)
{
	r->port->down_reason.link_ext_state = r->numbers[0];
	r->port->down_reason.__link_ext_substate = r->numbers[1];
	r->port->has_down_reason = true;
	return 0;
}

static int do_few_hooks(struct request *r)
{
	r->port->has_few_hooks = true;
	return 0;
}

static int do_netdev(struct request *r)
{
	return plug(r->port, r->words[0]);
}

static int do_unplug(struct request *r)
{
	/* The core would keep its hold on an attached netdev. */
	if (r->adapter->mode == PLAIN)
		return -EINVAL;
	unplug(r->port);
	return 0;
}

static int do_attach(struct request *r)
{
	struct net_device *netdev;
	int error;

	/* Only unregistering lets go of the netdev. */
	if (!r->adapter->registered || r->adapter->mode != PLAIN)
		return -ENODEV;
	netdev = dev_get_by_name(&init_net, r->words[0]);
	if (!netdev)
		return -ENOENT;
	error = ib_device_set_netdev(&r->adapter->ib, netdev, r->port_number);
	dev_put(netdev);
	return error;
}

/* A verb takes so many names, then so many numbers. */
static const struct verb {
	const char *word;
	int names, numbers;
	int (*run)(struct request *r);
} verbs[] = {
	{ "new", 0, 1, NULL },
	{ "register", 0, 0, do_register },
	{ "remove", 0, 0, do_remove },
	{ "pma_width", 0, 1, do_pma_width },
	{ "delay", 0, 1, do_delay },
	{ "hang", 1, 0, do_hang },
	{ "fail", 1, 0, do_fail },
	{ "optional", 1, 1, do_optional },
	{ "hw", 1, 1, do_hw },
	{ "ethtool", 1, 1, do_ethtool },
	{ "pma", 1, 1, do_pma },
	{ "rate", 1, 1, do_rate },
	{ "burst", 1, 4, do_burst },
	{ "state", 0, 2, do_state },
	{ "speed", 0, 2, do_speed },
	{ "layer", 0, 1, do_layer },
	{ "netdev", 1, 0, do_netdev },
	{ "attach", 1, 0, do_attach },
	{ "unplug", 0, 0, do_unplug },
	{ "mbps", 0, 1, do_mbps },
	{ "pfc", 0, 1, do_pfc },
	{ "port_name", 1, 0, do_port_name },
	{ "caps", 0, 1, do_caps },
	{ "rename", 2, 0, do_rename },
	{ "forget", 1, 0, do_forget },
	{ "function", 2, 0, do_function },
	{ "sensors", 0, 0, do_sensors },
	{ "physfn", 1, 0, do_physfn },
	{ "mode", 1, 0, do_mode },
	{ "planes_of", 1, 0, do_planes_of },
	{ "unload", 0, 0, do_unload },
	{ "infiniband", 0, 0, do_infiniband },
	{ "guid", 0, 1, do_guid },
	{ "firmware", 1, 0, do_firmware },
	{ "pci_id", 0, 2, do_pci_id },
	{ "few_hooks", 0, 0, do_few_hooks },
	{ "fec", 1, 1, do_fec },
	{ "add", 1, 1, do_add },
	{ "lid", 0, 2, do_lid },
	{ "pkey", 0, 2, do_pkey },
	{ "down_reason", 0, 2, do_down_reason },
};

static int run_verb(const struct verb *verb, char *target, char **words, int count)
{
	struct request r = { .words = words };
	const char *name = strsep(&target, ":"), *first = strsep(&target, "-");
	u32 last = 0;
	int error;

	if (count < verb->names + verb->numbers)
		return -EINVAL;
	for (int i = 0; i < verb->numbers; i++)
		if (kstrtou64(words[verb->names + i], 0, &r.numbers[i]))
			return -EINVAL;
	if (first &&
	    (kstrtou32(first, 10, &r.port_number) || kstrtou32(target ?: first, 10, &last)))
		return -EINVAL;

	r.adapter = find_adapter(name);
	if (!verb->run)
		return r.adapter ? -EEXIST : new_adapter(name, r.numbers[0]);
	if (!r.adapter || last > r.adapter->last_port || r.port_number > last)
		return -ENODEV;
	do {
		r.port = &r.adapter->ports[r.port_number];
		error = verb->run(&r);
	} while (!error && r.adapter == find_adapter(name) && r.port_number++ < last);
	return error;
}

static int run_on_lock(struct holder *holder, const char *verb)
{
	if (!strcmp(verb, "hold"))
		return hold(holder);
	if (strcmp(verb, "release"))
		return -EINVAL;
	release(holder);
	return 0;
}

/* There are at least two words. */
static int run_words(char **words, int count)
{
	static struct holder rtnl;
	struct function *function = find_function(words[0]);

	if (!strcmp(words[0], "rtnl"))
		return run_on_lock(&rtnl, words[1]);
	if (!strcmp(words[0], "unloaded") && !strcmp(words[1], "remove")) {
		remove_unloaded_functions();
		return 0;
	}
	if (function && count == 3 && !strcmp(words[1], "report"))
		return report_error(function, words[2]);
	if (function && function->devlink)
		return run_on_lock(&function->recovery, words[1]);
	for (int i = 0; i < ARRAY_SIZE(verbs); i++)
		if (!strcmp(words[1], verbs[i].word))
			return run_verb(&verbs[i], words[0], words + 2, count - 2);
	return -EINVAL;
}

static int run_line(const char *line)
{
	int count, error = -EINVAL;
	char **words = argv_split(GFP_KERNEL, line, &count);

	if (!words)
		return -ENOMEM;
	for (int i = 0; i < count; i++)
		string_unescape_inplace(words[i], UNESCAPE_OCTAL);
	mutex_lock(&adapters_lock);
	if (count >= 2)
		error = run_words(words, count);
	mutex_unlock(&adapters_lock);
	argv_free(words);
	if (error)
		pr_err("standin: error %d from: %s\n", error, line);
	return error;
}

/* /proc/standin */

static int show_tallies(struct seq_file *file, void *unused)
{
	struct adapter *adapter;

	mutex_lock(&adapters_lock);
	list_for_each_entry(adapter, &adapters, link)
	{
		seq_puts(file, adapter->name);
		for (int kind = 0; kind < KINDS; kind++)
			seq_printf(file, " %s=%d", kind_names[kind],
				   atomic_read(&adapter->tally[kind]));
		seq_printf(file, " waiting=%d\n", atomic_read(&adapter->waiting));
	}
	mutex_unlock(&adapters_lock);
	return 0;
}

static int show_firmware(struct seq_file *file, void *unused)
{
	struct adapter *adapter;

	mutex_lock(&adapters_lock);
	list_for_each_entry(adapter, &adapters, link)
	{
		seq_printf(file, "%s firmware=%d rtnl=%d\n", adapter->name,
			   atomic_read(&adapter->firmware), atomic_read(&adapter->under_rtnl));
	}
	mutex_unlock(&adapters_lock);
	return 0;
}

/* A write may end in the middle of a line. */
struct unfinished_line {
	char text[MAX_LINE];
	size_t length;
};

static int control_open(struct inode *inode, struct file *file)
{
	struct unfinished_line *line = kzalloc(sizeof(*line), GFP_KERNEL);
	int error = line ? single_open(file, show_tallies, line) : -ENOMEM;

	if (error)
		kfree(line);
	return error;
}

static struct unfinished_line *line_of(struct file *file)
{
	return ((struct seq_file *)file->private_data)->private;
}

static int control_release(struct inode *inode, struct file *file)
{
	kfree(line_of(file));
	return single_release(inode, file);
}

static ssize_t control_write(struct file *file, const char __user *data, size_t size, loff_t *at)
{
	struct unfinished_line *line = line_of(file);
	char *text = vmemdup_user(data, size);
	int error = 0;

	if (IS_ERR(text))
		return PTR_ERR(text);
	for (size_t i = 0; i < size && !error; i++) {
		if (text[i] == '\n') {
			line->text[line->length] = '\0';
			line->length = 0;
			error = run_line(line->text);
		} else if (line->length < MAX_LINE - 1) {
			line->text[line->length++] = text[i];
		} else {
			error = -E2BIG;
		}
	}
	kvfree(text);
	return error ?: (ssize_t)size;
}

static const struct proc_ops control_ops = {
	.proc_open = control_open,
	.proc_read = seq_read,
	.proc_lseek = seq_lseek,
	.proc_write = control_write,
	.proc_release = control_release,
};

/* There is no exit function: the module stays until the guest stops. */
static int __init standin_init(void)
{
	int error = init_functions();

	if (error)
		return error;
	if (!proc_create_single("standin-firmware", 0444, NULL, show_firmware))
		return -ENOMEM;
	return proc_create("standin", 0644, NULL, &control_ops) ? 0 : -ENOMEM;
}
module_init(standin_init);

MODULE_DESCRIPTION("Stand-in RDMA adapters for tests");
MODULE_LICENSE("Dual MIT/GPL");
