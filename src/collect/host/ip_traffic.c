/*
 * The bytes that went through the kernel's network stack, which tell of a job that fell back to
 * TCP.
 */
#include "collect/collector.h"
#include "collect/line.h"
#include "tables/traits.h"

/*
 * Bonds, VLANs and bridges have no device, and repeat the traffic of the netdevs that do. Hyper-V's
 * netdev has one, and includes the virtual function below it. In switchdev mode an uplink counts
 * the whole wire, RDMA included, and a representor another function's traffic.
 */
static bool counts_own_traffic(struct batch *out, int netdev)
{
	if (!file_exists(netdev, "device") || file_exists(netdev, "master/device"))
		return false;
	listing_each(device, dir_list(&out->arena, netdev, "device/infiniband")) {
		const char *proof_of_switchdev =
			arena_printf(&out->arena, "device/infiniband/%s/hw_counters/%s", device,
				     PROOF_OF_FUNCTION_COUNTERS);

		if (file_exists(netdev, proof_of_switchdev))
			return false;
	}
	return true;
}

static int collect_ip_traffic(void *state, const struct input *in, struct batch *out)
{
	struct entity *host = batch_entity(out, ENTITY_HOST);
	struct reading tx = { &metrics[HOST_IP_TX_BYTES], .value = NAN };
	struct reading rx = { &metrics[HOST_IP_RX_BYTES], .value = NAN };
	int netdevs = env_open(in->env, "sys/class/net");

	(void)state;
	listing_each(name, dir_list(&out->arena, netdevs, ".")) {
		int dir = batch_check(out, dir_open(netdevs, name));
		uint64_t tx_bytes, rx_bytes;

		if (counts_own_traffic(out, dir) &&
		    text_to_u64(line_read(out, dir, "statistics/tx_bytes").text, &tx_bytes) &&
		    text_to_u64(line_read(out, dir, "statistics/rx_bytes").text, &rx_bytes)) {
			tx.total += tx_bytes;
			rx.total += rx_bytes;
			/* A netdev that joins the sum brings its whole past, which is no rise. */
			tx.origin = rx.origin += hash_text(line_read(out, dir, "ifindex").text);
		}
		fd_close(dir);
	}
	fd_close(netdevs);
	if (tx.origin) {
		entity_add_reading(host, tx);
		entity_add_reading(host, rx);
	}
	return 0;
}

static bool wants_ip_traffic(const struct config *config)
{
	return config_wants(config, HOST_IP_TX_BYTES, HOST_IP_RX_BYTES);
}

const struct collector ip_traffic_collector = {
	.name = "the netdevs' traffic",
	.per = PER_HOST,
	.is_wanted = wants_ip_traffic,
	.collect = collect_ip_traffic,
};
