/* What a group's devices say of it together: how many they are, how many idle, and how healthy. */
#pragma once

#include "derive/owners/grouper.h"

/* The devices must have their health by then. */
void add_held_devices(const struct grouper *self);
