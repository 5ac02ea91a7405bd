#include "derive/traffic.h"

uint64_t traffic_attribute(struct traffic_claim *claim, const struct traffic_look *look)
{
	bool has_stayed = claim->poll + 1 == look->poll && claim->sole_group == look->sole_group;
	uint64_t claimant = has_stayed ? claim->claimant : 0;

	claim->poll = look->poll;
	claim->sole_group = look->sole_group;
	claim->claimant = claimant;
	if (!look->has_bytes)
		return 0;
	claim->claimant = has_stayed || !look->is_late ? look->sole_group : 0;
	return claimant;
}
