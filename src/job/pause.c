#include "job/pause.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "job/explain.h"
#include "source/ethtool.h"

/* Statistics can change places without changing in number. */
#define POLLS_BETWEEN_LAYOUTS 64

struct watch {
	uint64_t device;
	uint32_t port;
	char netdev[NETDEV_NAME_SIZE]; /* empty while it is not to be read */
	bool is_ours, is_asked;

	uint64_t members; /* a hash of the netdevs that were added up */
	VEC(struct pause_layout) layouts;
	uint64_t offset[PAUSE_COUNT], last[PAUSE_COUNT];
};

struct pause_job {
	struct job job;
	VEC(struct watch) watches;
	unsigned runs;

	/* During a run. */
	int socket, netdevs;
	struct pause_batch *batch;
};

struct sum {
	uint64_t value[PAUSE_COUNT];
	size_t terms[PAUSE_COUNT], members;
};

void pause_job_add(struct job *job, uint64_t device, uint32_t port, const struct link *link)
{
	struct pause_job *self = (struct pause_job *)job;
	struct watch *found = NULL;

	vec_each(watch, &self->watches)
		if (watch->device == device && watch->port == port)
			found = watch;
	if (!found &&
	    vec_add(&self->watches, (struct watch){ .device = device, .port = port }) == 0)
		found = vec_last(&self->watches);
	if (!found)
		return;
	text_copy(found->netdev, sizeof(found->netdev), link ? link->netdev : "");
	found->is_ours = link && link->netdev_is_ours;
	found->is_asked = true;
}

static int read_netdev_line(const struct pause_job *self, const char *netdev, const char *file,
			    char *text, size_t size)
{
	int folder = folder_open(self->netdevs, netdev);
	int err = folder < 0 ? folder : file_read_line(folder, file, text, size);

	if (folder >= 0)
		close(folder);
	return err;
}

static int add_member(const struct pause_job *self, struct watch *watch, const char *netdev,
		      struct sum *sum)
{
	char text[64] = "";
	uint64_t values[PAUSE_COUNT];

	if (sum->members == watch->layouts.count &&
	    vec_add(&watch->layouts, (struct pause_layout){ 0 }))
		return -ENOMEM;

	struct pause_layout *layout = &watch->layouts.at[sum->members++];
	int err = read_netdev_line(self, netdev, "device/physfn", text, sizeof(text));

	/* A virtual function has that folder, and asking one can block. */
	if (err == -EISDIR || is_shortage(err))
		return err == -EISDIR ? 0 : err;
	/* A name from a host's sysfs may mean another netdev in our own namespace. */
	if (!watch->is_ours && (read_netdev_line(self, netdev, "address", text, sizeof(text)) ||
				!ethtool_has_address(self->socket, netdev, text)))
		return 0;
	err = ethtool_read_pause(self->socket, netdev, layout, values);
	if (!err && self->job.env->config.check)
		explain_pause(&self->batch->batch, netdev, layout);
	for (size_t i = 0; !err && i < PAUSE_COUNT; i++) {
		if (layout->position[i]) {
			sum->value[i] += values[i];
			sum->terms[i]++;
		}
	}
	return err;
}

static int add_up(const struct pause_job *self, struct watch *watch, struct sum *sum)
{
	char members[1024], *rest = NULL;
	int err = read_netdev_line(self, watch->netdev, "bonding/slaves", members, sizeof(members));

	if (is_shortage(err))
		return err;
	if (err)
		text_copy(members, sizeof(members), watch->netdev);

	uint64_t hash = hash_text(members);

	if (hash != watch->members || self->runs % POLLS_BETWEEN_LAYOUTS == 0)
		watch->layouts.count = 0;
	err = 0;
	for (const char *name = strtok_r(members, " ", &rest); name && !err;
	     name = strtok_r(NULL, " ", &rest))
		err = add_member(self, watch, name, sum);
	if (err)
		return err;
	/* A member that joins brings its whole past, which must not look like a storm. */
	for (size_t i = 0; watch->members && hash != watch->members && i < PAUSE_COUNT; i++)
		watch->offset[i] = watch->last[i] - sum->value[i];
	watch->members = hash;
	return 0;
}

static void read_watch(const struct pause_job *self, struct watch *watch)
{
	struct pause_batch *batch = self->batch;
	struct pause_reading reading = { .device = watch->device, .port = watch->port };
	struct sum sum = { 0 };
	int err = add_up(self, watch, &sum);

	/* EAGAIN: the statistics changed as we read. ENODEV: the netdev has just left. */
	if (err && err != -EAGAIN && err != -ENODEV)
		batch_note(&batch->batch, NOTE_FAULT, "cannot read the pause counters of %s: %s",
			   watch->netdev, error_text(err));
	if (err || !slice_reserve(&batch->batch.arena, &reading.samples, PAUSE_COUNT))
		return;
	reading.time_ns = now_ns();
	for (unsigned i = 0; i < PAUSE_COUNT; i++) {
		if (!sum.terms[i] || sum.terms[i] != sum.members)
			continue;
		watch->last[i] = sum.value[i] + watch->offset[i];
		if (self->job.env->config.wanted[TX_PAUSE + i])
			reading.samples.at[reading.samples.count++] =
				(struct sample){ &metrics[TX_PAUSE + i], watch->last[i],
						 (uint16_t)i, .shown = true };
	}
	batch->readings.at[batch->readings.count++] = reading;
}

static void drop_unasked(struct pause_job *self)
{
	size_t kept = 0;

	vec_each(watch, &self->watches) {
		if (!watch->is_asked) {
			vec_free(&watch->layouts);
			continue;
		}
		watch->is_asked = false;
		self->watches.at[kept++] = *watch;
	}
	self->watches.count = kept;
}

static void run(struct job *job)
{
	struct pause_job *self = (struct pause_job *)job;
	struct pause_batch *batch = batch_new(BATCH_PAUSE, sizeof(*batch));

	drop_unasked(self);
	if (!batch)
		return;
	self->runs++;
	self->batch = batch;
	self->socket = ethtool_open();
	self->netdevs = env_open(job->env, "sys/class/net");
	if (self->socket < 0)
		batch_note(&batch->batch, NOTE_FAULT, "no socket for pause counters: %s",
			   error_text(self->socket));
	else if (!is_shortage(self->netdevs) &&
		 slice_reserve(&batch->batch.arena, &batch->readings, self->watches.count))
		vec_each(watch, &self->watches)
			if (watch->netdev[0])
				read_watch(self, watch);
	if (self->socket >= 0)
		close(self->socket);
	if (self->netdevs >= 0)
		close(self->netdevs);
	env_publish(job->env, &batch->batch);
}

static void release(struct job *job)
{
	struct pause_job *self = (struct pause_job *)job;

	vec_each(watch, &self->watches)
		vec_free(&watch->layouts);
	vec_free(&self->watches);
	free(self);
}

struct job *pause_job_new(struct env *env)
{
	return env_new_job(env, sizeof(struct pause_job), run, release);
}
