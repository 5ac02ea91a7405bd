/* Takes the place of the calls that can run short, by the linker's --wrap, to make one fail. */
#pragma once

#include <stdbool.h>

/* The @nth such call from now on fails, on whichever thread. */
void scarcity_arm(long nth);
/* Returns true if that call has come. */
bool scarcity_disarm(void);
/* The allocations that have not been freed. */
long scarcity_blocks(void);
