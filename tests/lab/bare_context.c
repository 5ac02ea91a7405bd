/*
 * bare_context DEVICE SECONDS: opens the device and makes nothing on it, not even a PD, as a
 * program does that only asks for its attributes.
 */
#include <err.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct ibv_device **list = argc == 3 ? ibv_get_device_list(NULL) : NULL;

	for (int i = 0; list && list[i]; i++) {
		if (strcmp(ibv_get_device_name(list[i]), argv[1]) == 0 &&
		    ibv_open_device(list[i])) {
			sleep((unsigned)strtoul(argv[2], NULL, 10));
			return EXIT_SUCCESS;
		}
	}
	errx(EXIT_FAILURE, "cannot open the device");
}
