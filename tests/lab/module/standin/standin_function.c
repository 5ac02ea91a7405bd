// SPDX-License-Identifier: MIT
/* A PCI function: its folder in sysfs, its devlink instance, and locks that others hold. */
#include <linux/rtnetlink.h>
#include <net/devlink.h>

#include "standin.h"

static struct device *functions_folder;
static LIST_HEAD(functions);

/* Locks */

static void keep_lock(struct work_struct *work)
{
	struct holder *holder = container_of(work, struct holder, work);

	if (holder->devlink)
		devl_lock(holder->devlink);
	else
		rtnl_lock();
	complete(&holder->locked);
	wait_for_completion_state(&holder->released, TASK_IDLE);
	if (holder->devlink)
		devl_unlock(holder->devlink);
	else
		rtnl_unlock();
}

int hold(struct holder *holder)
{
	if (holder->is_holding)
		return -EBUSY;
	holder->is_holding = true;
	init_completion(&holder->locked);
	init_completion(&holder->released);
	INIT_WORK(&holder->work, keep_lock);
	queue_work(system_unbound_wq, &holder->work);
	wait_for_completion(&holder->locked);
	return 0;
}

void release(struct holder *holder)
{
	if (!holder->is_holding)
		return;
	complete(&holder->released);
	flush_work(&holder->work);
	holder->is_holding = false;
}

/* devlink */

static int recover(struct devlink_health_reporter *reporter, void *context,
		   struct netlink_ext_ack *extack)
{
	return 0;
}

#define REPORTER(...) (&(const struct devlink_health_reporter_ops){ __VA_ARGS__ })

/* A reporter without a recovery stays in the state "error". */
static const struct devlink_health_reporter_ops *const mlx5_reporters[MAX_REPORTERS + 1] = {
	REPORTER(.name = "fw"),
	REPORTER(.name = "fw_fatal", .recover = recover),
	REPORTER(.name = "vnic"),
};
static const struct devlink_health_reporter_ops *const bnxt_reporters[] = {
	REPORTER(.name = "fw", .recover = recover),
	NULL,
};

static void free_handle(struct device *handle)
{
	kfree(handle);
}

/*
 * devlink takes only names from its device, so one that is never registered gives the instance
 * the handle pci/ADDRESS.
 */
static int add_devlink(struct function *function)
{
	static const struct devlink_ops no_ops;
	static struct bus_type bus = { .name = "pci" };
	static struct device_driver driver = { .name = "standin" };
	struct device *handle = kzalloc(sizeof(*handle), GFP_KERNEL | __GFP_NOFAIL);

	device_initialize(handle);
	handle->bus = &bus;
	handle->driver = &driver;
	handle->release = free_handle;
	dev_set_name(handle, "%s", dev_name(&function->dev));
	function->devlink = devlink_alloc(&no_ops, 0, handle);
	if (!function->devlink) {
		put_device(handle);
		return -ENOMEM;
	}
	function->recovery.devlink = function->devlink;
	for (int i = 0; function->reporter_ops[i]; i++)
		function->reporters[i] = devlink_health_reporter_create(
			function->devlink, function->reporter_ops[i], 0, NULL);
	devlink_register(function->devlink);
	return 0;
}

static void remove_devlink(struct function *function)
{
	struct device *handle = devlink_to_dev(function->devlink);

	release(&function->recovery);
	devlink_unregister(function->devlink);
	for (int i = 0; function->reporter_ops[i]; i++)
		devlink_health_reporter_destroy(function->reporters[i]);
	devlink_free(function->devlink);
	put_device(handle);
}

int report_error(struct function *function, const char *reporter)
{
	if (function->recovery.is_holding)
		return -EBUSY;
	for (int i = 0; function->devlink && function->reporter_ops[i]; i++)
		if (!strcmp(function->reporter_ops[i]->name, reporter))
			return devlink_health_report(function->reporters[i], "a test", NULL);
	return -ENOENT;
}

/* sysfs */

static ssize_t numa_node_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "0\n");
}
static DEVICE_ATTR_RO(numa_node);

static struct attribute *function_attrs[] = { &dev_attr_numa_node.attr, NULL };
ATTRIBUTE_GROUPS(function);

static ssize_t vendor_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "0x%04x\n", container_of(dev, struct function, dev)->vendor_id);
}
static DEVICE_ATTR_RO(vendor);

static ssize_t device_show(struct device *dev, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "0x%04x\n", container_of(dev, struct function, dev)->device_id);
}
static DEVICE_ATTR_RO(device);

int set_pci_id(struct function *function, u16 vendor_id, u16 device_id)
{
	bool has_files = function->vendor_id;

	function->vendor_id = vendor_id;
	function->device_id = device_id;
	if (has_files)
		return 0;
	return device_create_file(&function->dev, &dev_attr_vendor)
		       ?: device_create_file(&function->dev, &dev_attr_device);
}

static ssize_t show_temperature(struct kobject *hwmon, struct kobj_attribute *attr, char *text)
{
	struct function *function = container_of(hwmon->parent->parent, struct function, dev.kobj);
	const char *name = attr->attr.name;

	if (strstr(name, "_label"))
		return sysfs_emit(text, "%s\n", strstr(name, "temp1") ? "asic" : "Module0");
	charge(function->adapter, PRICE_SENSOR);
	return sysfs_emit(text, "%d\n", strstr(name, "_crit") ? 105000 : 50000);
}

#define SENSOR_FILE(name) (&(struct kobj_attribute)__ATTR(name, 0444, show_temperature, NULL).attr)

static struct attribute *sensor_attrs[] = { SENSOR_FILE(temp1_input),
					    SENSOR_FILE(temp1_crit),
					    SENSOR_FILE(temp1_label),
					    SENSOR_FILE(temp2_input),
					    SENSOR_FILE(temp2_crit),
					    SENSOR_FILE(temp2_label),
					    NULL };
static const struct attribute_group sensor_group = { .attrs = sensor_attrs };

static void free_function(struct device *dev)
{
	kfree(container_of(dev, struct function, dev));
}

int add_sensors(struct adapter *adapter)
{
	struct function *function = adapter->function;

	if (!function || function->hwmon)
		return -EINVAL;
	function->adapter = adapter;
	function->hwmons = kobject_create_and_add("hwmon", &function->dev.kobj);
	function->hwmon = kobject_create_and_add("hwmon0", function->hwmons);
	return sysfs_create_group(function->hwmon, &sensor_group);
}

struct function *find_function(const char *address)
{
	struct function *function;

	list_for_each_entry(function, &functions, link)
	{
		if (!strcmp(dev_name(&function->dev), address))
			return function;
	}
	return NULL;
}

int get_function(struct adapter *adapter, const char *address, const char *driver)
{
	struct function *function = find_function(address);
	int error;

	if (adapter->function || adapter->registered || (function && function->users))
		return -EEXIST;
	if (function) {
		function->users = 1;
		adapter->function = function;
		return 0;
	}
	function = kzalloc(sizeof(*function), GFP_KERNEL | __GFP_NOFAIL);
	function->dev.parent = functions_folder;
	function->dev.groups = function_groups;
	function->dev.release = free_function;
	dev_set_name(&function->dev, "%s", address);
	error = device_register(&function->dev);
	if (error) {
		put_device(&function->dev);
		return error;
	}
	list_add_tail(&function->link, &functions);
	function->users = 1;
	adapter->function = function;
	function->is_bnxt = !strcmp(driver, "bnxt_en");
	if (function->is_bnxt || !strcmp(driver, "mlx5_core")) {
		function->reporter_ops = function->is_bnxt ? bnxt_reporters : mlx5_reporters;
		error = add_devlink(function);
	}
	function->driver = kobject_create_and_add(driver, &function->dev.kobj);
	return error ?: sysfs_create_link(&function->dev.kobj, function->driver, "driver");
}

static void remove_function(struct function *function)
{
	if (function->devlink)
		remove_devlink(function);
	list_del(&function->link);
	kobject_put(function->driver);
	device_unregister(&function->dev);
}

void put_function(struct function *function, bool keep)
{
	if (!function || --function->users)
		return;
	kobject_put(function->hwmon);
	kobject_put(function->hwmons);
	function->hwmon = function->hwmons = NULL;
	if (!keep)
		remove_function(function);
}

void remove_unloaded_functions(void)
{
	struct function *function, *next;

	list_for_each_entry_safe(function, next, &functions, link)
	{
		if (!function->users)
			remove_function(function);
	}
}

int init_functions(void)
{
	functions_folder = root_device_register("standin");
	return PTR_ERR_OR_ZERO(functions_folder);
}
