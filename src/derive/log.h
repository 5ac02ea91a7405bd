/*
 * What goes to the log: the faults that stand in each poll, --debug's lines, and --check's notes.
 * After the first poll a fault must last for two, which silences a device on its way out.
 */
#pragma once

#include "collect/poll_state.h"
#include "derive/alerts/alerts.h"

void derive_log(struct snapshot *snapshot, const struct poll_state *poll, struct alerts *alerts);
