#include "job/lookup.h"

#include <pwd.h>

#include "base/clock.h"
#include "base/failure.h"
#include "base/text.h"

#define NAME_LIFETIME_NS (600 * SECOND_NS)
#define RETRY_NS (30 * SECOND_NS)
#define ENTRY_SIZE 16384

struct user {
	uint64_t uid;
	uint64_t expires_ns;
	bool is_known; /* its name, or that it has none */
	char name[256];
};

struct users_job {
	struct lookup_job lookup;
	VEC(struct user) cache; /* by uid; those in use, and those that have not expired */
};

static void refresh(struct user *user)
{
	char buffer[ENTRY_SIZE];
	struct passwd entry, *found = NULL;
	int err = -getpwuid_r((uid_t)user->uid, &entry, buffer, sizeof(buffer), &found);
	/* Besides 0, these are how NSS modules say "no such user". */
	bool is_answer = !err || err == -ENOENT || err == -ESRCH;

	/* A directory that is down must not turn a name into a number, and so into a new series. */
	if (found)
		text_copy(user->name, sizeof(user->name), found->pw_name);
	user->is_known |= is_answer;
	if (!is_shortage(err))
		user->expires_ns = now_ns() + (err ? RETRY_NS : NAME_LIFETIME_NS);
}

static void drop_unused(struct users_job *self)
{
	bool is_full = self->cache.count > LIMIT_PROCESSES;
	uint64_t now = now_ns();
	size_t kept = 0;

	vec_each(user, &self->cache)
		if (find_keyed(&self->lookup.keys, user->uid) ||
		    (now < user->expires_ns && !is_full))
			self->cache.at[kept++] = *user;
	self->cache.count = kept;
}

static struct user *find_user(struct users_job *self, uint64_t uid)
{
	struct user *user = find_keyed(&self->cache, uid);

	if (user || vec_add(&self->cache, (struct user){ .uid = uid }))
		return user;
	vec_sort(&self->cache, compare_keys);
	return find_keyed(&self->cache, uid);
}

static void run(struct job *job)
{
	struct users_job *self = (struct users_job *)job;
	struct texts_batch *batch = batch_new(BATCH_USERS, sizeof(*batch));

	if (!batch)
		return;

	struct arena *arena = &batch->batch.arena;

	drop_unused(self);
	arena->failed |= !slice_reserve(arena, &batch->texts, self->lookup.keys.count);
	for (size_t i = 0; !arena->failed && i < self->lookup.keys.count; i++) {
		struct user *user = find_user(self, self->lookup.keys.at[i]);

		if (user && now_ns() >= user->expires_ns)
			refresh(user);
		if (user && user->is_known)
			batch->texts.at[batch->texts.count++] =
				(struct keyed_text){ user->uid, arena_text(arena, user->name) };
		arena->failed |= !user;
	}
	env_publish(job->env, &batch->batch);
}

static void release(struct job *job)
{
	struct users_job *self = (struct users_job *)job;

	vec_free(&self->lookup.keys);
	vec_free(&self->cache);
	free(self);
}

struct job *users_job_new(struct env *env)
{
	return env_new_job(env, sizeof(struct users_job), run, release);
}
