/* Options: each line of the input is tried as the value of every one. */
#include "config/options.h"
#include "fuzz.h"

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
	return 0;
}
