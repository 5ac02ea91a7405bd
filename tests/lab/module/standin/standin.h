/* SPDX-License-Identifier: MIT */
/*
 * Stand-in adapters, for tests only: devices that move no data, through which the real RDMA core
 * serves any vendor's counters over real netlink and sysfs.
 *
 * Write lines to /proc/standin. In a name, \040 is a space.
 *
 *   DEV new PORTS               0 makes a switch, which has only port 0
 *   DEV pma_width 32|64         offer counters/; before `register`
 *   DEV function ADDRESS DRIVER       its folder `device`; before its netdevs and `register`
 *   DEV sensors                 that function has an hwmon with two temperatures
 *   DEV physfn OTHER            that function is a virtual one of OTHER's
 *   DEV mode roce|lag|switchdev       act as mlx5 does on Ethernet; before `register`
 *   DEV infiniband              speak that protocol, with a port GUID and P_Keys; before `register`
 *   DEV guid GUID               the node's, and its first port's; before `register`
 *   DEV firmware VERSION
 *   DEV pci_id VENDOR DEVICE    that function gets the files `vendor` and `device`
 *   DEV register
 *   DEV planes_of PARENT        register as PARENT's smi sub-device; before 6.11, only beside it
 *   DEV remove
 *   DEV unload                  remove it, but keep its function for the next `function`
 *   DEV delay MS                each command takes this long, uninterruptibly
 *   DEV hang KIND...            these commands wait, uninterruptibly, until the next `hang`
 *   DEV fail KIND...            these commands fail
 *   DEV hw NAME VALUE           set a counter; new names come before `register`
 *   DEV:PORT hw|optional|pma|ethtool NAME VALUE      optional ones after all the others
 *   DEV:PORT fec corrected_blocks|uncorrectable_blocks VALUE      mlx5 has these only in FEC_GET
 *   DEV:PORT add NAME AMOUNT    any counter rises
 *   DEV:PORT rate NAME PER_S    any counter follows the clock
 *   DEV:PORT burst NAME PER_S AFTER_MS FOR_MS EVERY_MS      on top of that; every 0 ms is once
 *   DEV:PORT state STATE PHYS_STATE       the kernel's numbers
 *   DEV:PORT speed WIDTH SPEED            enum ib_port_width and enum ib_port_speed
 *   DEV:PORT layer LAYER                  enum rdma_link_layer
 *   DEV:PORT caps MASK                    enum ib_port_capability_mask_bits
 *   DEV:PORT lid LID SM_LID
 *   DEV:PORT pkey INDEX VALUE
 *   DEV:PORT down_reason STATE SUBSTATE   enum ethtool_link_ext_state, given without carrier
 *   DEV:PORT netdev NAME        make a netdev that has the port's ethtool counters
 *   DEV:PORT few_hooks          the next netdev has no standard statistics but those of FEC
 *   DEV:PORT unplug             remove that netdev; only with a mode
 *   DEV:PORT attach NAME        any netdev, such as a bond, becomes the port's; not with a mode
 *   DEV:PORT mbps SPEED         the netdev's speed; with 0 it has none
 *   DEV:PORT pfc MASK           the priorities with PFC, as bnxt_en gives them to DCB
 *   DEV:PORT port_name NAME     the netdev's phys_port_name; it also gets a phys_switch_id
 *   DEV:PORT rename OLD NEW     an ethtool counter changes its name
 *   DEV:PORT forget NAME        an ethtool counter goes
 *   ADDRESS report REPORTER     that function's devlink reporter counts an error
 *   ADDRESS hold|release        its devlink lock, as a recovery holds it; `report` would wait
 *   rtnl hold|release           the RTNL lock, as another program holds it
 *   unloaded remove             the functions that `unload` has kept
 *
 * PORT may be a range, such as 1-300. Changes to the names of ethtool counters wait for RTNL, so
 * make none while that is held, or while a request of ethtool hangs.
 *
 * With a mode, the kernel names each port's own netdev, and the port's state is that netdev's:
 *
 *   roce        The core keeps a GID table. Without carrier the rate reads 40 Gb/s.
 *   lag         The same, but the state is that of the netdev's bond, and the kernel names the
 *               bond's active member if it has one.
 *   switchdev   There are no GIDs. All ports share one set of pma counters. The hw counters of
 *               uplinks (a port_name such as p0) and of ports without a netdev stay 0.
 *
 * A function's DRIVER decides how it answers. mlx5_core has the devlink reporters fw, fw_fatal and
 * vnic. bnxt_en has fw, answers ethtool from memory, and takes RTNL in each port query.
 *
 * A KIND is one of kind_names, `all` or `none`. Reading /proc/standin gives, for each device, how
 * many commands of each kind it has had, and how many callers hang in it now.
 *
 * /proc/standin-firmware gives how many firmware commands mlx5 would have sent for those calls, and
 * how many of them under the RTNL lock. The prices follow its source in Linux 6.12.
 */
#ifndef STANDIN_H
#define STANDIN_H

#include <linux/ethtool.h>
#include <linux/version.h>
#include <rdma/ib_verbs.h>

#define HAS_SUB_DEVICES (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0))

#define MAX_PORTS 300
#define ROCE_GIDS 8
#define INFINIBAND_PKEYS 128
#define MAX_REPORTERS 3

enum kind {
	HW,
	PMA,
	PMA_EXT,
	QUERY,
	PKEY,
	ETHTOOL, /* all the statistics; the smaller requests of ethtool follow */
	PAUSE,
	FEC,
	LINK_STATE,
	KINDS
};

enum mode {
	PLAIN,
	ROCE,
	LAG,
	SWITCHDEV,
	MODES
};

/* mlx5's firmware commands for each call. */
enum price {
	PRICE_QUERY_INFINIBAND = 5, /* the vport context, PTYS, PMTU twice, PVLC */
	PRICE_QUERY_ETHERNET = 2,   /* PTYS, the vport context */
	PRICE_HW_STATS = 3,	    /* queue counters, PPCNT, congestion */
	PRICE_PMA = 1,
	PRICE_SENSOR = 1,
	PRICE_PFC_SETTING = 2, /* in each count, list or read of the ethtool statistics */
	PRICE_ETHTOOL_GROUPS = 35,
	PRICE_LINK_SETTINGS = 3, /* PTYS, the pause setting, the FEC mode */
	PRICE_PKEY = 1,
	PRICE_FEC_MODE = 1,
	PRICE_FEC_STATS = 3,   /* corrected bits, the mode again, blocks */
	PRICE_DOWN_REASON = 1, /* PDDR, only without carrier */
	PRICE_LINK_DOWNS = 1,
	PRICE_PAUSE = 1, /* for the setting, and again for the statistics */
};

struct burst {
	u64 per_second, start_ns, length_ns, period_ns;
};

struct counter {
	u64 value; /* at since_ns */
	u64 since_ns;
	u64 per_second;
	struct burst burst;
};

/* Two parallel arrays, because the core wants the names in an array of their own. */
struct bank {
	struct rdma_stat_desc *names;
	struct counter *counters;
	int count;
};

struct port {
	struct adapter *adapter;
	struct bank hw, pma, ethtool, fec;
	struct ib_port_attr attr;
	enum rdma_link_layer layer;
	struct net_device *netdev;
	u16 pkeys[INFINIBAND_PKEYS];
	bool has_few_hooks, has_down_reason;
	struct ethtool_link_ext_state_info down_reason;
	u32 mbps;
	u8 pfc_mask;
	char port_name[IFNAMSIZ];
};

/* A kernel thread that keeps a lock until it is told to let go. */
struct holder {
	struct work_struct work;
	struct devlink *devlink; /* whose lock; RTNL if NULL */
	struct completion locked, released;
	bool is_holding;
};

/* What sysfs and devlink show of a PCI function. */
struct function {
	struct device dev;
	struct kobject *driver, *hwmons, *hwmon;
	struct adapter *adapter;
	unsigned int users; /* 0 after `unload` */
	struct list_head link;
	u16 vendor_id, device_id;
	bool is_bnxt;
	struct devlink *devlink;
	const struct devlink_health_reporter_ops *const *reporter_ops; /* up to a NULL */
	struct devlink_health_reporter *reporters[MAX_REPORTERS];
	struct holder recovery;
};

struct adapter {
	struct ib_device ib;
	struct list_head link;
	char name[IB_DEVICE_NAME_MAX]; /* as created, whatever it is renamed to */
	struct port *ports;	       /* the hw bank of port 0 is the device's */
	u32 last_port;
	struct function *function;
	enum mode mode;
	bool is_infiniband, registered;
	char firmware_version[IB_FW_VERSION_NAME_MAX];
	unsigned int pma_width, delay_ms;
	unsigned long hanging, failing; /* a bit for each kind */
	atomic_t tally[KINDS], waiting;
	atomic_t firmware, under_rtnl;
};

/* standin_counters.c */
extern spinlock_t counters_lock; /* also guards a port's attr */
u64 value_at(const struct counter *c, u64 now);
void read_counters(const struct counter *counters, int count, u64 *values);
struct counter *find_counter(const struct bank *bank, const char *name);
struct counter *add_counter(struct bank *bank, const char *name, unsigned int flags);
void free_bank(struct bank *bank);

/* standin_rdma.c */
void charge(struct adapter *adapter, int commands);
int device_command(struct adapter *adapter, enum kind kind);
void set_hanging(struct adapter *adapter, unsigned long kinds);
struct bank *pma_of(struct port *port);
void add_pma_counters(struct port *port);
int register_adapter(struct adapter *adapter);
int register_sub_device(struct adapter *adapter, struct adapter *parent);
void unregister_adapter(struct ib_device *ib);

/* standin_netdev.c */
int plug(struct port *port, const char *name);
void unplug(struct port *port);

/* standin_function.c */
int init_functions(void);
struct function *find_function(const char *address);
int get_function(struct adapter *adapter, const char *address, const char *driver);
void put_function(struct function *function, bool keep);
void remove_unloaded_functions(void);
int add_sensors(struct adapter *adapter);
int set_pci_id(struct function *function, u16 vendor_id, u16 device_id);
int report_error(struct function *function, const char *reporter);
int hold(struct holder *holder);
void release(struct holder *holder);

static inline bool is_bnxt(const struct adapter *adapter)
{
	return adapter->function && adapter->function->is_bnxt;
}

#endif
