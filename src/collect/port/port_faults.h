/* Judges the errors of a run over a device's ports: what to log, and whether the device failed. */
#pragma once

#include "collect/port/port_set.h"

void port_faults_note(const struct port_set *set, const struct counters *own);
/* Did the device's commands fail so that it gave no counter, or can its ports not be listed? */
bool port_faults_are_total(const struct port_set *set, const struct counters *own);
