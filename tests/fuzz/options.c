/* Options: each line of the input is tried as the value of every one, and the whole as a file. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "config/config_file.h"
#include "config/options.h"
#include "fuzz.h"

static unsigned complaints;

static bool count_complaint(const char *format, ...)
{
	(void)format;
	complaints++;
	return false;
}

static void read_as_file(const uint8_t *data, size_t size)
{
	int fd = memfd_create("config", 0);
	struct config config = { 0 };
	char path[64], error[MESSAGE_SIZE];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	require(write(fd, data, size) == (ssize_t)size);
	option_set(&config, option_by_key("Root"), "Root", "/nonexistent", error);
	option_set(&config, option_by_key("ConfigFile"), "ConfigFile", path, error);
	complaints = 0;

	int err = config_file_load(&config, count_complaint);

	require(!err == !complaints && complaints <= LIMIT_WRONG_LINES);
	require(strcmp(config.root, "/nonexistent") == 0);
	config_free(&config);
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = as_text(data, size), *rest = NULL;
	struct config config = { 0 };
	char error[MESSAGE_SIZE];

	for (const char *value = strtok_r(text, "\n", &rest); value;
	     value = strtok_r(NULL, "\n", &rest))
		for (size_t i = 0; i < option_count; i++)
			if (option_set(&config, &options[i], "NAME", value, error))
				require(strstr(error, "NAME") &&
					strstr(error, options[i].type->allowed));
	config_finish(&config, size % 2);
	require(config.deadline_ns && config.max_groups && config.qp_interval_ns);
	require(!config_wants_port(&config, "mlx5_0", 1) ||
		config_may_want_device(&config, "mlx5_0"));
	config_free(&config);
	free(text);
	read_as_file(data, size);
	return 0;
}
