// SPDX-License-Identifier: MIT
/* Counters whose values can follow the clock. */
#include "standin.h"

DEFINE_SPINLOCK(counters_lock);

static u64 time_in_bursts(const struct burst *burst, u64 now)
{
	u64 elapsed = now > burst->start_ns ? now - burst->start_ns : 0;

	if (!burst->period_ns)
		return min(elapsed, burst->length_ns);
	return elapsed / burst->period_ns * burst->length_ns +
	       min(elapsed % burst->period_ns, burst->length_ns);
}

u64 value_at(const struct counter *c, u64 now)
{
	u64 bursting = time_in_bursts(&c->burst, now) - time_in_bursts(&c->burst, c->since_ns);

	return c->value + mul_u64_u64_div_u64(c->per_second, now - c->since_ns, NSEC_PER_SEC) +
	       mul_u64_u64_div_u64(c->burst.per_second, bursting, NSEC_PER_SEC);
}

void read_counters(const struct counter *counters, int count, u64 *values)
{
	u64 now;

	spin_lock(&counters_lock);
	now = ktime_get_ns();
	for (int i = 0; i < count; i++)
		values[i] = counters[i].per_second || counters[i].burst.per_second
				    ? value_at(&counters[i], now)
				    : counters[i].value;
	spin_unlock(&counters_lock);
}

struct counter *find_counter(const struct bank *bank, const char *name)
{
	for (int i = 0; i < bank->count; i++)
		if (!strcmp(bank->names[i].name, name))
			return &bank->counters[i];
	return NULL;
}

/* The guest is small and short-lived: allocations here may as well not fail. */
struct counter *add_counter(struct bank *bank, const char *name, unsigned int flags)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_NOFAIL;
	int i = bank->count++;

	bank->names = krealloc_array(bank->names, bank->count, sizeof(*bank->names), gfp);
	bank->counters = krealloc_array(bank->counters, bank->count, sizeof(*bank->counters), gfp);
	bank->names[i] = (struct rdma_stat_desc){ .name = kstrdup(name, gfp), .flags = flags };
	bank->counters[i] = (struct counter){};
	return &bank->counters[i];
}

void free_bank(struct bank *bank)
{
	for (int i = 0; i < bank->count; i++)
		kfree(bank->names[i].name);
	kfree(bank->names);
	kfree(bank->counters);
}
