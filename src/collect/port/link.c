#include "collect/port/link.h"

#include "collect/line.h"
#include "collect/netdev/netdev_search.h"
#include "kernel/netns.h"
#include "kernel/nldev.h"
#include "kernel/sysfs.h"

/* A clear can hide a retrain that has left no other trace, so the rate is never older than this. */
#define SLOW_POLLS_OF_A_RATE 10

static bool ask_netlink(struct link *link, struct dev_reader *reader)
{
	struct nldev_port answer;

	if (!reader->socket ||
	    batch_check(reader->out,
			nldev_get_port(reader->socket, reader->device.index, link->port, &answer)))
		return false;
	link->state = answer.state;
	link->phys_state = answer.phys_state;
	link->lid = answer.has_lid ? answer.lid : LINK_UNKNOWN;
	link->sm_lid = answer.has_lid ? answer.sm_lid : LINK_UNKNOWN;
	if (answer.netdev[0] || link->netdev_is_ours)
		memcpy(link->netdev, answer.netdev, sizeof(link->netdev));
	link->netdev_is_ours = answer.netdev[0];
	return true;
}

static void read_state_files(struct link *link, struct dev_reader *reader)
{
	char text[64];

	link->state_error = dev_read(reader, link->port, ".", "state", NULL, text, sizeof(text));
	if (!sysfs_parse_state(text, &link->state) && !link->state_error)
		link->state_error = -EBADMSG;
	if (reader->env->config.wanted[PORT_PHYS_STATE]) {
		dev_read(reader, link->port, ".", "phys_state", NULL, text, sizeof(text));
		sysfs_parse_state(text, &link->phys_state);
	}
	if (link_is_infiniband(link)) {
		dev_read(reader, link->port, ".", "lid", NULL, text, sizeof(text));
		sysfs_parse_hex(text, &link->lid);
	}
}

void link_read(struct link_reader *self, struct dev_reader *reader, bool is_new, bool is_slow_poll)
{
	const struct config *config = &reader->env->config;
	struct link *link = &self->now;

	if (is_new || (is_slow_poll && !*link->layer))
		dev_read(reader, link->port, ".", "link_layer", NULL, link->layer,
			 sizeof(link->layer));
	link->state = link->phys_state = link->lid = link->sm_lid = LINK_UNKNOWN;
	link->state_error = 0;

	bool needs_state = self->needs_state || link_wants_speed(config) ||
			   config_wants(config, PORT_STATE, PORT_PHYS_STATE, PORT_MTU);
	bool needs_netdev =
		link_is_ethernet(link) &&
		(self->needs_state || link_wants_netdev(config) || config->wanted[PORT_MTU]);

	if (!needs_state && !needs_netdev)
		return;

	bool has_answered = ask_netlink(link, reader);

	if (!has_answered && needs_state)
		read_state_files(link, reader);
	/* In switchdev mode sysfs ties no netdev to a port. On InfiniBand it is a mere label. */
	if (!link->netdev_is_ours && link->role != ROLE_UPLINK && link->role != ROLE_REPRESENTOR &&
	    (needs_netdev || is_new || is_slow_poll))
		netdev_search(reader, link->port, link_is_ethernet(link), has_answered,
			      link->netdev);
}

bool link_netdev_is_in_sysfs(const struct link *link, const struct env *env, struct batch *out)
{
	if (!link->netdev_is_ours)
		return true;

	int dir = env_open_netdev(env, link->netdev);
	bool is_there = batch_check(out, netns_has_netdev(dir, link->netdev)) > 0;

	fd_close(dir);
	return is_there;
}

bool link_has_kept_carrier(struct link_reader *self, struct dev_reader *reader)
{
	int dir = env_open_netdev(reader->env, self->now.netdev);
	uint64_t before = self->carrier_downs;
	/* The count rises at once, and the state follows up to a second later. */
	bool has_count = text_to_u64(line_read(reader->out, dir, "carrier_down_count").text,
				     &self->carrier_downs);
	const char *state = line_read(reader->out, dir, "operstate").text;

	fd_close(dir);
	return has_count && self->carrier_downs == before &&
	       (strcmp(state, "up") == 0 || strcmp(state, "unknown") == 0);
}

void link_read_rate(struct link_reader *self, struct dev_reader *reader, bool may_have_changed,
		    bool is_slow_poll)
{
	const struct config *config = &reader->env->config;
	struct link *link = &self->now;
	char text[64];

	link->rate_error = 0;
	if (!link_wants_speed(config) || !link_has_speed(link) || link_has_wire(link)) {
		link->speed_bps = 0;
		return;
	}
	self->rate_age += is_slow_poll;
	may_have_changed |=
		self->rate_age >= SLOW_POLLS_OF_A_RATE || (is_slow_poll && self->is_rate_in_doubt);
	if (link->speed_bps && !may_have_changed && reader->device.is_live &&
	    config->slow_interval_ns > config->interval_ns)
		return;
	self->rate_age = 0;
	self->is_rate_in_doubt = false;
	link->speed_bps = 0;
	link->rate_error =
		dev_read(reader, link->port, ".", "rate", &self->rate_file, text, sizeof(text));
	if (!sysfs_parse_rate(text, &link->speed_bps) && !link->rate_error)
		link->rate_error = -EBADMSG;
	/* On other link layers, drivers make up a width and a lane speed to match the rate. */
	if (!link_is_infiniband(link) ||
	    !sysfs_parse_link_mode(text, link->mode, sizeof(link->mode)))
		link->mode[0] = '\0';
}
