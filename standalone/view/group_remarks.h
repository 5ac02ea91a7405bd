/* What the table says under the row of a process, a group or a QP about whose traffic it is. */
#pragma once

#include "snapshot.h"
#include "view/grid.h"

void remark_on_traffic(struct grid *grid, const struct entity *group);
/* Its share of the packets, or how long it has been idle. */
void remark_on_activity(struct grid *grid, const struct entity *group);
/* A registration that the limit refuses pins nothing, so memlock_percent cannot warn of it. */
void remark_on_memlock_limit(struct grid *grid, const struct entity *group);
void remark_on_peer(struct grid *grid, const struct entity *qp);
