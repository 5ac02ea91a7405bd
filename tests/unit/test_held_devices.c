/* What a job's devices say of it together. */
#include "polls.h"

#define DEVICES 3
#define MB UINT64_C(1000000)

static uint64_t totals[DEVICES + 1];

/* Job 1 has two ranks on all devices, and job 2 one on the last. */
static void open_rails(void)
{
	polls_open(LINES("GroupBy", "job"), false);
	poll_process(PROCESS(10), "rank")->job = "1";
	poll_process(PROCESS(11), "rank")->job = "1";
	poll_process(PROCESS(20), "rank")->job = "2";
	for (uint64_t device = 1; device <= DEVICES; device++) {
		poll_device(device, (char[]){ (char)('a' + device - 1), '\0' });
		totals[device] = 0;
	}
}

/* Ends a poll in which the devices moved these bytes. One with UINT64_MAX is late. */
static double idle_after(uint64_t a, uint64_t b, uint64_t c)
{
	const uint64_t moved[] = { 0, a, b, c };

	for (uint64_t device = 1; device <= DEVICES; device++) {
		poll_pds(device, OWNER_KERNEL, PROCESS(10), PROCESS(11),
			 device == DEVICES ? PROCESS(20) : 0);
		if (moved[device] != UINT64_MAX)
			poll_count(poll_port(device), device == 2 ? RX_BYTES : TX_BYTES,
				   totals[device] += moved[device]);
	}
	poll_derive();
	return derived_value("1", NULL, GROUP_IDLE_DEVICES);
}

TEST(a_device_is_idle_below_a_hundredth_of_the_jobs_busiest)
{
	open_rails();
	assert_value(idle_after(0, 0, 0), NAN);
	assert_value(idle_after(1000 * MB, 10 * MB, 1000 * MB), 0);
	assert_value(idle_after(1000 * MB, 9 * MB, 1000 * MB), 1);
	assert_value(idle_after(0, 1000 * MB, 0), 2);
	assert_value(derived_value("1", NULL, GROUP_DEVICES), 3);
	assert_value(derived_value("2", NULL, GROUP_DEVICES), 1);
	assert_value(derived_value("2", NULL, GROUP_IDLE_DEVICES), 0);
	assert_value(derived_value("_kernel", NULL, GROUP_DEVICES), NAN);
	assert_value(derived_value("1", "a", GROUP_DEVICES), NAN);
	polls_close();
}

TEST(a_job_that_computes_has_no_idle_device_and_a_late_device_leaves_it_unknown)
{
	open_rails();
	idle_after(0, 0, 0);
	assert_value(idle_after(0, 0, 0), 0);
	assert_value(idle_after(2000, 0, 0), 0);
	assert_value(idle_after(1000 * MB, UINT64_MAX, 0), NAN);
	assert_value(derived_value("1", NULL, GROUP_DEVICES), 3);
	polls_close();
}

TEST(a_job_is_as_healthy_as_its_worst_device)
{
	open_rails();
	entity_add_gauge(poll_port(2), PORT_STATE, 4);
	idle_after(0, UINT64_MAX, 0);
	poll_hang(&ports_collector, 2);
	idle_after(0, UINT64_MAX, 0);
	assert_value(derived_value("b", NULL, DEVICE_HEALTH), HEALTH_CRITICAL);
	assert_value(derived_value("1", NULL, GROUP_HEALTH), HEALTH_CRITICAL);
	/* The other ports have no state. Unknown has the higher number, but is less grave. */
	assert_value(derived_value("2", NULL, GROUP_HEALTH), HEALTH_UNKNOWN);
	polls_close();
}

GROUP(CASE(a_job_is_as_healthy_as_its_worst_device),
      CASE(a_device_is_idle_below_a_hundredth_of_the_jobs_busiest),
      CASE(a_job_that_computes_has_no_idle_device_and_a_late_device_leaves_it_unknown))
