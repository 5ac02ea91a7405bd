/* Random numbers that follow from a seed alone. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "base/hash.h"

/* The seed of one part, whose numbers have nothing to do with those of the whole or its others. */
static inline uint64_t seed_for(uint64_t seed, uint64_t part)
{
	return hash_mix(hash_mix(seed, 0), part);
}

/* Above 0 and below 1. */
static inline double uniform(uint64_t *seed)
{
	*seed = hash_mix(*seed, 1);
	return ((double)(*seed >> 12) + 0.5) / 0x1p52;
}

static inline bool happens(uint64_t *seed, double probability)
{
	return uniform(seed) < probability;
}

static inline unsigned below(uint64_t *seed, unsigned bound)
{
	return (unsigned)(uniform(seed) * bound);
}

/* The value at @share of the way from @low to @high, on a logarithmic scale. */
static inline double scaled(double share, double low, double high)
{
	return low * pow(high / low, share);
}

static inline double log_uniform(uint64_t *seed, double low, double high)
{
	return scaled(uniform(seed), low, high);
}

static inline double normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(uniform(seed)));

	return radius * cos(2 * M_PI * uniform(seed));
}

/* Around 1, with the 95th percentile at @ratio times the 5th, and tails beyond both. */
static inline double spread(uint64_t *seed, double ratio)
{
	return pow(ratio, normal(seed) / 3.29);
}

static inline double poisson(uint64_t *seed, double mean)
{
	unsigned count = 0;

	if (mean > 30)
		return fmax(0, round(mean + sqrt(mean) * normal(seed)));

	double left = mean + log(uniform(seed));

	while (left > 0) {
		left += log(uniform(seed));
		count++;
	}
	return count;
}
