/* The collector of what a device is and where it sits. */
#pragma once

#include "collect/collector.h"

struct identity_batch {
	struct batch batch;
	bool is_complete; /* the device was still there after its files had been read */
	/* It comes and goes by design: a virtual function, a subfunction, rxe or siw. */
	bool is_virtual;
	bool is_software;  /* rxe or siw */
	bool is_transient; /* Azure takes it away whenever it services the host */
};

extern const struct collector identity_collector;
