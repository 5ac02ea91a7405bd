#include <arpa/inet.h>
#include <libmnl/libmnl.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>

#include "collect/res/res_count.h"
#include "derive/owners/qps.h"
#include "kernel/nldev.h"
#include "unit.h"

#define ATTR(name) RDMA_NLDEV_ATTR_##name
#define SEQ 7

static alignas(8) char bytes[4096];
static struct nlmsghdr *message;

static void begin_at(void *place, uint16_t type, uint32_t seq)
{
	message = mnl_nlmsg_put_header(place);
	message->nlmsg_type = type;
	message->nlmsg_seq = seq;
}

static void begin(void)
{
	memset(bytes, 0, sizeof(bytes));
	begin_at(bytes, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET), SEQ);
}

static struct payload payload(void)
{
	return (struct payload){ mnl_nlmsg_get_payload(message),
				 mnl_nlmsg_get_payload_len(message) };
}

static int count_reply(void *count, struct payload reply)
{
	(void)reply;
	++*(int *)count;
	return 0;
}

static int unpack(size_t size, size_t family_header_size, int *replies)
{
	struct nlmsghdr dump = { .nlmsg_flags = NLM_F_DUMP, .nlmsg_seq = SEQ };

	return netlink_unpack((struct payload){ bytes, size }, &dump, family_header_size,
			      count_reply, replies);
}

static int unpack_ending_in(uint16_t type, int status, uint32_t seq, int *replies)
{
	begin();
	begin_at(mnl_nlmsg_get_payload_tail(message), type, seq);
	memcpy(mnl_nlmsg_put_extra_header(message, sizeof(status)), &status, sizeof(status));
	*replies = 0;
	return unpack((size_t)((char *)mnl_nlmsg_get_payload_tail(message) - bytes), 0, replies);
}

TEST(a_dump_that_ends_in_an_error_is_not_complete)
{
	int replies;

	assert_int_equal(unpack_ending_in(NLMSG_DONE, 0, SEQ, &replies), 0);
	assert_int_equal(replies, 1);
	assert_int_equal(unpack_ending_in(NLMSG_DONE, -EOPNOTSUPP, SEQ, &replies), -EOPNOTSUPP);
	assert_int_equal(unpack_ending_in(NLMSG_ERROR, -EMSGSIZE, SEQ, &replies), -EMSGSIZE);
	/* The end of an earlier request is not the end of this one. */
	assert_int_equal(unpack_ending_in(NLMSG_DONE, 0, SEQ - 1, &replies), 1);
	assert_int_equal(unpack(20, 0, &replies), -EBADMSG);
	/* The first reply is too short for the header of generic netlink. */
	assert_int_equal(unpack(16, 4, &replies), -EBADMSG);
}

TEST(devices_and_ports)
{
	struct nldev_device device;
	struct nldev_port port;

	begin();
	mnl_attr_put_strz(message, ATTR(DEV_NAME), "mlx5_0");
	assert_int_equal(nldev_decode_device(payload(), &device), -EBADMSG);
	mnl_attr_put_u32(message, ATTR(DEV_INDEX), 3);
	mnl_attr_put_u32(message, 5000, 1); /* from a newer kernel */
	mnl_attr_put_u32(message, ATTR(PORT_INDEX), 2);
	assert_int_equal(nldev_decode_device(payload(), &device), 0);
	assert_true(device.index == 3 && device.last_port == 2);
	assert_string_equal(device.name, "mlx5_0");

	mnl_attr_put_u8(message, 12, 4); /* PORT_STATE, by the number that the kernel has for it */
	mnl_attr_put_u8(message, ATTR(PORT_PHYS_STATE), 5);
	mnl_attr_put_u32(message, ATTR(LID), 12);
	mnl_attr_put_strz(message, ATTR(NDEV_NAME), "eth2");
	assert_int_equal(nldev_decode_port(payload(), &port), 0);
	assert_true(port.state == 4 && port.phys_state == 5 && port.has_lid && port.lid == 12);
	assert_string_equal(port.netdev, "eth2");
}

TEST(attributes_of_the_wrong_shape_are_refused)
{
	struct nldev_device device;

	for (int flaw = 0; flaw < 3; flaw++) {
		begin();
		mnl_attr_put_u32(message, ATTR(DEV_INDEX), 3);
		mnl_attr_put_strz(message, ATTR(DEV_NAME), "a");
		if (flaw == 0)
			mnl_attr_put_u8(message, ATTR(PORT_INDEX), 1);
		else if (flaw == 1)
			mnl_attr_put_str(message, ATTR(DEV_NAME), "unterminated");
		else
			message->nlmsg_len -= 3;
		assert_int_equal(nldev_decode_device(payload(), &device), -EBADMSG);
	}
}

static void put_pair(uint16_t entry_type, const char *name, uint64_t value)
{
	struct nlattr *entry = mnl_attr_nest_start(message, entry_type);

	/* In both tables the name and the value have the two types after the entry's. */
	mnl_attr_put_strz(message, (uint16_t)(entry_type + 1), name);
	mnl_attr_put(message, RDMA_NLDEV_ATTR_PAD, 0, "");
	mnl_attr_put_u64(message, (uint16_t)(entry_type + 2), value);
	mnl_attr_nest_end(message, entry);
}

static int keep_counter(void *last, const struct nldev_counter *counter)
{
	*(struct nldev_counter *)last = *counter;
	return 0;
}

static int note_total(void *text, const struct nldev_counter *total)
{
	sprintf(strchr(text, '\0'), "%s %u;", total->name, (unsigned)total->value);
	return 0;
}

TEST(counters_and_totals)
{
	struct nldev_counter counter = { 0 };
	char totals[64] = "";
	struct nlattr *table;

	begin();
	table = mnl_attr_nest_start(message, ATTR(STAT_HWCOUNTERS));
	put_pair(ATTR(STAT_HWCOUNTER_ENTRY), "RNR received", UINT64_C(0x0102030405060708));
	mnl_attr_nest_end(message, table);
	assert_int_equal(nldev_decode_counters(payload(), keep_counter, &counter), 0);
	assert_string_equal(counter.name, "RNR received");
	assert_true(counter.has_value && counter.value == UINT64_C(0x0102030405060708));

	begin();
	table = mnl_attr_nest_start(message, ATTR(RES_SUMMARY));
	put_pair(ATTR(RES_SUMMARY_ENTRY), "qp", 9);
	put_pair(ATTR(RES_SUMMARY_ENTRY), "newer", 1);
	mnl_attr_nest_end(message, table);
	table->nla_type &= (uint16_t)~NLA_F_NESTED; /* as the kernel sends this one */
	assert_int_equal(nldev_decode_counters(payload(), note_total, totals), 0);
	assert_string_equal(totals, "qp 9;newer 1;");
}

static void put_attribute(const char *key, bool hex, uint16_t type, size_t size, const void *value)
{
	mnl_attr_put_strz(message, ATTR(DRIVER_STRING), key);
	if (hex)
		mnl_attr_put_u8(message, ATTR(DRIVER_PRINT_TYPE), RDMA_NLDEV_PRINT_TYPE_HEX);
	mnl_attr_put(message, type, size, value);
}

static void put_qp(uint32_t port, uint32_t lqpn, uint8_t type, uint8_t qp_state)
{
	struct nlattr *entry = mnl_attr_nest_start(message, ATTR(RES_QP_ENTRY));

	if (port)
		mnl_attr_put_u32(message, ATTR(PORT_INDEX), port);
	mnl_attr_put_u32(message, ATTR(RES_LQPN), lqpn);
	mnl_attr_put_u32(message, ATTR(RES_PDN), 9);
	mnl_attr_put_u32(message, ATTR(RES_PID), 4711);
	mnl_attr_put_u8(message, ATTR(RES_TYPE), type);
	mnl_attr_put_u8(message, ATTR(RES_STATE), qp_state);

	struct nlattr *driver = mnl_attr_nest_start(message, ATTR(DRIVER));

	put_attribute("sq_wqe_cnt", true, ATTR(DRIVER_U32), 4, &(uint32_t){ 128 });
	put_attribute("mode", false, ATTR(DRIVER_STRING), 5, "fast");
	put_attribute("small", false, ATTR(DRIVER_S32), 4, &(int32_t){ -2 });
	put_attribute("large", false, ATTR(DRIVER_S64), 8, &(int64_t){ INT64_MIN });
	put_attribute("huge", false, ATTR(DRIVER_U64), 8, &(uint64_t){ UINT64_MAX });
	mnl_attr_nest_end(message, driver);
	mnl_attr_nest_end(message, entry);
}

static int keep_attribute(void *next, const struct driver_attribute *attribute)
{
	*(*(struct driver_attribute **)next)++ = *attribute;
	return 0;
}

static int check_qp(void *visits, const struct resource *qp)
{
	struct driver_attribute found[5], *next = found;

	++*(int *)visits;
	assert_int_equal(qp->has, HAS_ID | HAS_PARENT | HAS_PORT | HAS_TYPE | HAS_STATE);
	assert_true(qp->id == 41 && qp->parent == 9 && qp->tid == 4711 && !qp->kernel_name);
	assert_int_equal(resource_walk_driver(qp, keep_attribute, &next), 0);
	assert_ptr_equal(next, found + 5);
	assert_true(found[0].hex && found[0].type == DRIVER_UNSIGNED && found[0].number == 128);
	assert_string_equal(found[1].key, "mode");
	assert_string_equal(found[1].text, "fast");
	assert_true(!found[2].hex && found[2].type == DRIVER_SIGNED &&
		    (int64_t)found[2].number == -2);
	assert_true(found[3].type == DRIVER_SIGNED && (int64_t)found[3].number == INT64_MIN);
	assert_true(found[4].type == DRIVER_UNSIGNED && found[4].number == UINT64_MAX);
	return 0;
}

TEST(a_qp_with_driver_attributes_of_every_type)
{
	int visits = 0;

	begin();

	struct nlattr *table = mnl_attr_nest_start(message, ATTR(RES_QP));

	put_qp(1, 41, 2, 3);
	mnl_attr_nest_end(message, table);
	assert_int_equal(resource_decode_list(payload(), RES_QP, check_qp, &visits), 0);
	assert_int_equal(visits, 1);
}

TEST(a_driver_key_that_repeats_is_numbered)
{
	static const char *const keys[] = { "idx", "idx_2", "idx_3" };
	struct listed_qp qp = { .owner = OWNER_KERNEL };
	struct owner kernel = { .id = OWNER_KERNEL };
	struct subject subject = { .device.name = "a" };
	struct device_view view = { .subject = &subject };
	struct device_usage device = { &view, .qps = { &qp, 1, 1 } };
	struct snapshot report = { 0 };

	begin();
	for (uint32_t i = 0; i < LENGTH(keys); i++)
		put_attribute("idx", false, ATTR(DRIVER_U32), 4, &i);
	qp.resource = (struct resource){ .kind = RES_QP, .driver = payload() };
	derive_qps(&report,
		   &(struct usage){ .owners = { &kernel, 1, 1 }, .devices = { &device, 1, 1 } });

	const struct label *last = vec_last(&report.entities.at[0]->labels);
	const struct label *found = last + 1 - LENGTH(keys);

	for (size_t i = 0; i < LENGTH(keys); i++) {
		assert_string_equal(found[i].name, keys[i]);
		assert_int_equal(found[i].number, i);
	}
	arena_free(&report.arena);
}

static int count_for_kernel(void *counter, const struct resource *resource)
{
	return res_counter_add(counter, resource, OWNER_KERNEL, OWNER_KERNEL) < 0;
}

TEST(churn_counts_nothing_twice)
{
	struct res_counter counter = { .kind = RES_QP };

	begin();

	struct nlattr *table = mnl_attr_nest_start(message, ATTR(RES_QP));

	put_qp(0, 41, 2, 0);
	put_qp(1, 42, 2, 6);
	put_qp(1, 41, 2, 1); /* again, now that it has a port */
	put_qp(1, 1, 1, 3);
	put_qp(2, 1, 1, 3); /* the other port's own QP 1 */
	mnl_attr_nest_end(message, table);
	assert_int_equal(resource_decode_list(payload(), RES_QP, count_for_kernel, &counter), 0);

	const struct res_count *count = counter.counts.at;

	assert_int_equal(count->objects, 4);
	assert_int_equal(count->qps_rts, 2);
	assert_int_equal(count->qps_error, 1);
	assert_int_equal(count->sq_wqes, 4 * 128);
	res_counter_free(&counter);
}

TEST(objects_have_a_limit)
{
	struct res_counter counter = { .kind = RES_MR, .objects = LIMIT_OBJECTS - 1 };
	struct resource mr = { .kind = RES_MR, .has = HAS_ID, .id = 1, .length = UINT64_MAX };

	assert_int_equal(res_counter_add(&counter, &mr, OWNER_KERNEL, OWNER_KERNEL), 1);
	assert_int_equal(counter.counts.at[0].mr_bytes, 0);
	mr.id++;
	assert_int_equal(res_counter_add(&counter, &mr, OWNER_KERNEL, OWNER_KERNEL), -E2BIG);
	res_counter_free(&counter);
}

static void assert_endpoint(const struct sockaddr_storage *sockaddr, size_t size,
			    const char *address, uint16_t port)
{
	struct endpoint local, peer;
	char text[ENDPOINT_TEXT_SIZE];

	begin();
	mnl_attr_put(message, ATTR(RES_DST_ADDR), size, sockaddr);
	assert_int_equal(
		resource_decode_endpoints(&(struct resource){ RES_CM_ID, .whole = payload() },
					  &local, &peer),
		0);
	assert_string_equal(endpoint_text(&peer, text), address);
	assert_int_equal(peer.port, port);
	assert_int_equal(local.family, AF_UNSPEC);
}

TEST(the_addresses_of_a_cm_id)
{
	union {
		struct sockaddr_storage any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct { /* the kernel's struct sockaddr_ib */
			uint16_t family, pkey;
			uint32_t flowinfo;
			uint8_t gid[16];
			uint64_t service_id;
		} ib;
	} address = { .v4 = { .sin_family = AF_INET, .sin_port = htons(4420) } };

	assert_endpoint(&address.any, sizeof(address), "", 0);
	inet_pton(AF_INET, "192.0.2.7", &address.v4.sin_addr);
	assert_endpoint(&address.any, sizeof(address), "192.0.2.7", 4420);
	assert_endpoint(&address.any, sizeof(address.v4), "", 0);
	address.v6.sin6_family = AF_INET6;
	inet_pton(AF_INET6, "2001:db8::7", &address.v6.sin6_addr);
	assert_endpoint(&address.any, sizeof(address), "2001:db8::7", 4420);
	address.ib.family = AF_IB;
	address.ib.service_id = htobe64(0x13f0000 + 988);
	assert_endpoint(&address.any, sizeof(address), "2001:db8::7", 988);
	address.any.ss_family = AF_UNIX;
	assert_endpoint(&address.any, sizeof(address), "", 0);
}

GROUP(CASE(the_addresses_of_a_cm_id), CASE(a_dump_that_ends_in_an_error_is_not_complete),
      CASE(devices_and_ports), CASE(attributes_of_the_wrong_shape_are_refused),
      CASE(counters_and_totals), CASE(a_qp_with_driver_attributes_of_every_type),
      CASE(a_driver_key_that_repeats_is_numbered), CASE(churn_counts_nothing_twice),
      CASE(objects_have_a_limit))
