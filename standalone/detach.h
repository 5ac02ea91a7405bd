/*
 * A process cannot be reaped while the kernel holds one of its threads in a hung driver, so a
 * script that waits for it would hang too. A single report is therefore made by a child, and the
 * parent, which touches no device, exits with the child's status as soon as that is known.
 */
#pragma once

/* Returns in the child; or in the only process, if it cannot fork. Call it before any thread. */
void detach(void);
/* Lets the caller and the readers go on, whether or not this process can end. Safe in a handler. */
void detach_release(int status);
