/* The listing of queue pairs, with the fields that `rdma res show qp -dd` has. */
#pragma once

#include "derive/owners/usage.h"

void derive_qps(struct snapshot *snapshot, const struct usage *usage);
