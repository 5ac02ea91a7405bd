#include "source/attrs.h"

#define ATTR(name) [RDMA_NLDEV_ATTR_##name]

static const enum mnl_attr_data_type types[] = {
	ATTR(DEV_INDEX) = MNL_TYPE_U32,
	ATTR(DEV_NAME) = MNL_TYPE_NUL_STRING,
	ATTR(PORT_INDEX) = MNL_TYPE_U32,
	ATTR(LID) = MNL_TYPE_U32,
	ATTR(PORT_STATE) = MNL_TYPE_U8,
	ATTR(PORT_PHYS_STATE) = MNL_TYPE_U8,
	ATTR(NDEV_NAME) = MNL_TYPE_NUL_STRING,

	ATTR(RES_SUMMARY) = MNL_TYPE_NESTED,
	ATTR(RES_SUMMARY_ENTRY) = MNL_TYPE_NESTED,
	ATTR(RES_SUMMARY_ENTRY_NAME) = MNL_TYPE_NUL_STRING,
	ATTR(RES_SUMMARY_ENTRY_CURR) = MNL_TYPE_U64,

	ATTR(RES_CTX) = MNL_TYPE_NESTED,
	ATTR(RES_CTX_ENTRY) = MNL_TYPE_NESTED,
	ATTR(RES_PD) = MNL_TYPE_NESTED,
	ATTR(RES_PD_ENTRY) = MNL_TYPE_NESTED,
	ATTR(RES_CQ) = MNL_TYPE_NESTED,
	ATTR(RES_CQ_ENTRY) = MNL_TYPE_NESTED,
	ATTR(RES_MR) = MNL_TYPE_NESTED,
	ATTR(RES_MR_ENTRY) = MNL_TYPE_NESTED,
	ATTR(RES_QP) = MNL_TYPE_NESTED,
	ATTR(RES_QP_ENTRY) = MNL_TYPE_NESTED,
	ATTR(RES_CTXN) = MNL_TYPE_U32,
	ATTR(RES_PDN) = MNL_TYPE_U32,
	ATTR(RES_CQN) = MNL_TYPE_U32,
	ATTR(RES_MRN) = MNL_TYPE_U32,
	ATTR(RES_LQPN) = MNL_TYPE_U32,
	ATTR(RES_RQPN) = MNL_TYPE_U32,
	ATTR(RES_RQ_PSN) = MNL_TYPE_U32,
	ATTR(RES_SQ_PSN) = MNL_TYPE_U32,
	ATTR(RES_PATH_MIG_STATE) = MNL_TYPE_U8,
	ATTR(RES_TYPE) = MNL_TYPE_U8,
	ATTR(RES_STATE) = MNL_TYPE_U8,
	ATTR(RES_PID) = MNL_TYPE_U32,
	ATTR(RES_KERN_NAME) = MNL_TYPE_NUL_STRING,
	ATTR(RES_MRLEN) = MNL_TYPE_U64,
	[ATTR_RES_SUBTYPE] = MNL_TYPE_NUL_STRING,

	ATTR(DRIVER) = MNL_TYPE_NESTED,
	ATTR(DRIVER_STRING) = MNL_TYPE_NUL_STRING,
	ATTR(DRIVER_PRINT_TYPE) = MNL_TYPE_U8,
	ATTR(DRIVER_S32) = MNL_TYPE_U32,
	ATTR(DRIVER_U32) = MNL_TYPE_U32,
	ATTR(DRIVER_S64) = MNL_TYPE_U64,
	ATTR(DRIVER_U64) = MNL_TYPE_U64,

	ATTR(STAT_MODE) = MNL_TYPE_U32,
	ATTR(STAT_AUTO_MODE_MASK) = MNL_TYPE_U32,
	ATTR(STAT_COUNTER) = MNL_TYPE_NESTED,
	ATTR(STAT_COUNTER_ENTRY) = MNL_TYPE_NESTED,
	ATTR(STAT_COUNTER_ID) = MNL_TYPE_U32,
	ATTR(STAT_HWCOUNTERS) = MNL_TYPE_NESTED,
	ATTR(STAT_HWCOUNTER_ENTRY) = MNL_TYPE_NESTED,
	ATTR(STAT_HWCOUNTER_ENTRY_NAME) = MNL_TYPE_NUL_STRING,
	ATTR(STAT_HWCOUNTER_ENTRY_VALUE) = MNL_TYPE_U64,
	ATTR(STAT_HWCOUNTER_DYNAMIC) = MNL_TYPE_U8,
};

const struct nlattr *attrs_next(struct attrs *attrs)
{
	while (attrs->left) {
		const struct nlattr *attr = (const void *)attrs->at;

		if (attrs->left < sizeof(*attr) || attr->nla_len < sizeof(*attr) ||
		    attr->nla_len > attrs->left)
			break;

		size_t step = netlink_align(attr->nla_len);

		if (step > attrs->left)
			step = attrs->left;
		attrs->type = attr->nla_type & (uint16_t)NLA_TYPE_MASK;

		bool known = attrs->type < MNL_ARRAY_SIZE(types) && types[attrs->type];

		if (known && mnl_attr_validate(attr, types[attrs->type]) < 0)
			break;
		attrs->at += step;
		attrs->left -= step;
		if (known)
			return attr;
	}
	attrs->err = attrs->left ? -EBADMSG : 0;
	return NULL;
}

int attrs_walk_table(struct payload payload, uint16_t table_type, reply_handler handle,
		     void *context)
{
	struct attrs outer = attrs_of(payload);
	int count = 0;

	attr_each(table, &outer) {
		if (outer.type != table_type)
			continue;

		struct attrs entries = attrs_of(attr_payload(table));

		attr_each(entry, &entries) {
			int err = handle(context, attr_payload(entry));

			if (err)
				return err;
			count++;
		}
		if (entries.err)
			return entries.err;
	}
	return outer.err ? outer.err : count;
}
