#include "kernel/attrs.h"

#define ATTR(name) [RDMA_NLDEV_ATTR_##name]

const uint8_t attr_shapes[ATTR_TYPES] = {
	ATTR(DEV_INDEX) = 4,
	ATTR(DEV_NAME) = SHAPE_TEXT,
	[ATTR_PARENT_NAME] = SHAPE_TEXT,
	ATTR(PORT_INDEX) = 4,
	ATTR(LID) = 4,
	ATTR(PORT_STATE) = 1,
	ATTR(PORT_PHYS_STATE) = 1,
	ATTR(NDEV_NAME) = SHAPE_TEXT,

	ATTR(RES_SUMMARY) = SHAPE_NESTED,
	ATTR(RES_SUMMARY_ENTRY) = SHAPE_NESTED,
	ATTR(RES_SUMMARY_ENTRY_NAME) = SHAPE_TEXT,
	ATTR(RES_SUMMARY_ENTRY_CURR) = 8,

	[ATTR_RES_CTX] = SHAPE_NESTED,
	[ATTR_RES_CTX_ENTRY] = SHAPE_NESTED,
	ATTR(RES_PD) = SHAPE_NESTED,
	ATTR(RES_PD_ENTRY) = SHAPE_NESTED,
	ATTR(RES_CQ) = SHAPE_NESTED,
	ATTR(RES_CQ_ENTRY) = SHAPE_NESTED,
	ATTR(RES_MR) = SHAPE_NESTED,
	ATTR(RES_MR_ENTRY) = SHAPE_NESTED,
	ATTR(RES_QP) = SHAPE_NESTED,
	ATTR(RES_QP_ENTRY) = SHAPE_NESTED,
	ATTR(RES_CTXN) = 4,
	ATTR(RES_PDN) = 4,
	ATTR(RES_CQN) = 4,
	ATTR(RES_MRN) = 4,
	ATTR(RES_LQPN) = 4,
	ATTR(RES_RQPN) = 4,
	ATTR(RES_RQ_PSN) = 4,
	ATTR(RES_SQ_PSN) = 4,
	ATTR(RES_PATH_MIG_STATE) = 1,
	ATTR(RES_TYPE) = 1,
	ATTR(RES_STATE) = 1,
	ATTR(RES_PID) = 4,
	ATTR(RES_KERN_NAME) = SHAPE_TEXT,
	ATTR(RES_MRLEN) = 8,
	[ATTR_RES_SUBTYPE] = SHAPE_TEXT,

	ATTR(DRIVER) = SHAPE_NESTED,
	ATTR(DRIVER_STRING) = SHAPE_TEXT,
	ATTR(DRIVER_PRINT_TYPE) = 1,
	ATTR(DRIVER_S32) = 4,
	ATTR(DRIVER_U32) = 4,
	ATTR(DRIVER_S64) = 8,
	ATTR(DRIVER_U64) = 8,

	ATTR(STAT_MODE) = 4,
	ATTR(STAT_AUTO_MODE_MASK) = 4,
	ATTR(STAT_COUNTER) = SHAPE_NESTED,
	ATTR(STAT_COUNTER_ENTRY) = SHAPE_NESTED,
	ATTR(STAT_COUNTER_ID) = 4,
	ATTR(STAT_HWCOUNTERS) = SHAPE_NESTED,
	ATTR(STAT_HWCOUNTER_ENTRY) = SHAPE_NESTED,
	ATTR(STAT_HWCOUNTER_ENTRY_NAME) = SHAPE_TEXT,
	ATTR(STAT_HWCOUNTER_ENTRY_VALUE) = 8,
	[ATTR_STAT_HWCOUNTER_DYNAMIC] = 1,
};

int attrs_walk_table(struct payload payload, uint16_t table_type, reply_handler handle,
		     void *context)
{
	struct attrs outer = attrs_of(payload);

	attr_each(table, &outer) {
		if (outer.type != table_type)
			continue;

		struct attrs entries = attrs_of(attr_payload(table));

		attr_each(entry, &entries) {
			int err = handle(context, attr_payload(entry));

			if (err)
				return err;
		}
		if (entries.err)
			return entries.err;
	}
	return outer.err;
}
