#include "derive/health/peers.h"

#include "base/keys.h"

struct peers peers_compare(uint64_t *values, size_t count)
{
	if (!count)
		return (struct peers){ 0 };
	qsort(values, count, sizeof(*values), compare_keys);

	struct peers peers = { count, .median = values[count / 2], .highest = values[count - 1] };

	for (size_t i = 0, equal = 0; i < count; i++) {
		equal = i && values[i] == values[i - 1] ? equal + 1 : 1;
		if (equal >= peers.with_usual) {
			peers.usual = values[i];
			peers.with_usual = equal;
		}
	}
	return peers;
}
