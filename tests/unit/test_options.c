#include <string.h>

#include "base/clock.h"
#include "configure.h"

TEST(times_as_people_write_them)
{
	static const struct {
		const char *text;
		uint64_t ms;
	} good[] = { { "0.5", 500 },  { ".25", 250 },	 { "500ms", 500 },
		     { "2 S", 2000 }, { "1.5m", 90000 }, { " 1h\r", 3600000 } };
	static const char *const bad[] = { "",	 "0",	"-1",	 "1e3",
					   "5x", "0,5", "1.2.3", "99999999999999999999" };
	char error[MESSAGE_SIZE];
	struct config config = { 0 };
	const struct option_row *option = option_by_key("Deadline");

	for (size_t i = 0; i < LENGTH(good); i++) {
		assert_int_equal(option_set(&config, option, "T", good[i].text, error), 0);
		assert_int_equal(config.deadline_ns, good[i].ms * MS_NS);
	}
	for (size_t i = 0; i < LENGTH(bad); i++)
		assert_int_equal(option_set(&config, option, "T", bad[i], error), -EINVAL);
	config_free(&config);
}

TEST(an_error_names_the_option_the_value_and_what_is_allowed)
{
	static const char *const lines[][3] = {
		{ "GroupBy", "name,jobs", "cgroup" },
		{ "Preset", "tiny", "lean" },
		{ "PeakInterval", "9ms", "10ms" },
		{ "MaxGroups", "0", "from 1" },
		{ "GPU", "maybe", "true or false" },
		{ "GPUSource", "cuda", "nvml, amdgpu or atopgpud" },
		{ "GPUAddress", "here", "HOST:PORT" },
		{ "Device", "/(/", "glob" },
		{ "Metric", "/open", "two slashes" },
		{ "Deadline", "0,5", "decimal point" },
	};

	for (size_t i = 0; i < LENGTH(lines); i++) {
		struct config config = { 0 };
		char error[MESSAGE_SIZE];

		assert_int_equal(option_set(&config, option_by_key(lines[i][0]), lines[i][0],
					    lines[i][1], error),
				 -EINVAL);
		for (size_t part = 0; part < 3; part++)
			assert_non_null(strstr(error, lines[i][part]));
		assert_true(!config.groupings && !config.devices.count && !config.metrics.count);
		config_free(&config);
	}
}

TEST(defaults_depend_on_the_reader_and_the_interval)
{
	static const uint64_t deadlines_ms[][2] = { { 100, 500 }, { 2000, 1000 }, { 60000, 2000 } };
	struct config config = configured(NO_LINES, false);

	assert_true(config.groupings == 1U << BY_NAME && config.max_groups == 100);
	assert_false(config.wanted[PORT_TX_PEAK_BPS] || config.wanted[GPU_BUSY_PERCENT]);
	config = configured(NO_LINES, true);
	assert_true(config.groupings == 1U << BY_PID && config.max_groups == SIZE_MAX);
	for (size_t i = 0; i < LENGTH(deadlines_ms); i++) {
		config = (struct config){ .interval_ns = deadlines_ms[i][0] * MS_NS };
		config_finish(&config, false);
		assert_int_equal(config.deadline_ns, deadlines_ms[i][1] * MS_NS);
	}
}

TEST(lists_add_up_and_the_last_value_wins)
{
	struct config config = configured(
		LINES("groupby", "JOB", "GROUPBY", "user, pod", "MaxGroups", "5", "maxgroups", "7"),
		false);

	assert_int_equal(config.groupings, 1U << BY_JOB | 1U << BY_USER | 1U << BY_POD);
	assert_int_equal(config.max_groups, 7);
	config_free(&config);
	config = configured(LINES("GroupBy", "none"), false);
	assert_false(config.wants_owners);
	config_free(&config);
}

TEST(devices_and_ports_are_selected)
{
	struct config config =
		configured(LINES("Device", "*1", "Device", "a:2", "Device", "/^b[[:digit:]]$/",
				 "Device", "/^c$/:2", "Device", "/^d:[23]$/", "ExcludeDevice", "x*",
				 "ExcludeDevice", "b7:2"),
			   false);
	static const struct {
		const char *device;
		bool first, second;
	} cases[] = { { "m1", true, true },  { "m0", false, false }, { "a", false, true },
		      { "b7", true, false }, { "c", false, true },   { "d", false, true },
		      { "x1", false, false } };

	for (size_t i = 0; i < LENGTH(cases); i++) {
		assert_int_equal(config_wants_port(&config, cases[i].device, 1), cases[i].first);
		assert_int_equal(config_wants_port(&config, cases[i].device, 2), cases[i].second);
	}
	assert_false(config_may_want_device(&config, "x1"));
	config_free(&config);

	config = configured(LINES("Device", "a", "IgnoreSelected", "Yes"), false);
	assert_true(!config_may_want_device(&config, "a") && config_may_want_device(&config, "b"));
	config_free(&config);
}

TEST(metrics_are_selected)
{
	struct config config = configured(
		LINES("Preset", "LEAN", "Metric", "mr_*", "ExcludeMetric", "/^cnp/"), false);

	assert_true(config.wanted[TX_BYTES] && config.wanted[GROUP_MR_BYTES] &&
		    config.group_devices == NO);
	assert_false(config.wanted[CNP_SENT] || config.wanted[GROUP_THREADS]);
	config_free(&config);

	config = configured(LINES("Metric", "symbol_error", "Metric", "state"), false);
	assert_false(config.wants_owners || config.wanted[TX_BYTES]);
	config_free(&config);
}

TEST(patterns_have_limits)
{
	struct patterns list = { 0 };
	char why[MESSAGE_SIZE], longest[PATTERN_SIZE + 1] = "";

	memset(longest, 'a', PATTERN_SIZE);
	assert_int_equal(patterns_add(&list, longest, why), -EINVAL);
	for (size_t i = 0; i < LIMIT_PATTERNS; i++)
		assert_int_equal(patterns_add(&list, longest + 1, why), 0);
	assert_int_equal(patterns_add(&list, "b", why), -EINVAL);
	assert_non_null(strstr(why, "limit"));
	assert_true(patterns_match(&list, longest + 1));
	patterns_free(&list);
}

TEST(expressions_that_would_sink_libc_are_refused)
{
	static const char *const refused[][2] = {
		{ "/(|)(\\1\\1)*/", "back-references" },
		{ "/.{1,32767}/", "too large" },
		{ "/.{,32767}/", "too large" },
		{ "/.{1\\,32767}/", "{N,M}" },
		{ "/.{99999999999999999999}/", "too large" },
		{ "/((a{20}){20}){20}/", "too large" },
		{ "/a{20}{20}{20}/", "too large" },
		{ "/a++++++++++++++++++++++++/", "too large" },
		{ "/[]]{600}|[[:alpha:]]{600}/", "too large" },
		{ "/^(a*|b*)*/", "may be empty" },
		{ "/\\b\\b\\b\\b\\b\\b\\b\\b/", "anchors" },
	};
	static const char *const accepted[] = {
		"/^mlx5_[0-9]{1,3}$/",
		"/^(mlx5|efa|hfi1)_[0-9]+(:[12])?$/",
		"/^a+$|^b+$|^c+$|^d+$|^e+$|^f+$|^g+$|^h+$|^i+$|^j+$|^k+$|^l+$/",
		"/[\\1{]\\\\1\\{99999\\}/",
		"/^.{1,63}(_[a-z]*)*(x*)?$/",
		"/a)/",
	};
	struct patterns list = { 0 };
	char why[MESSAGE_SIZE];

	for (size_t i = 0; i < LENGTH(refused); i++) {
		assert_int_equal(patterns_add(&list, refused[i][0], why), -EINVAL);
		assert_non_null(strstr(why, refused[i][1]));
	}
	for (size_t i = 0; i < LENGTH(accepted); i++)
		assert_int_equal(patterns_add(&list, accepted[i], why), 0);
	patterns_free(&list);
}

GROUP(CASE(times_as_people_write_them),
      CASE(an_error_names_the_option_the_value_and_what_is_allowed),
      CASE(defaults_depend_on_the_reader_and_the_interval),
      CASE(lists_add_up_and_the_last_value_wins), CASE(devices_and_ports_are_selected),
      CASE(metrics_are_selected), CASE(patterns_have_limits),
      CASE(expressions_that_would_sink_libc_are_refused))
