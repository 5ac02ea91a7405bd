/* Figures that may be unknown, which NAN stands for. */
#pragma once

#include <math.h>

/* The sum of the known terms, which is unknown until there is one. */
static inline void maybe_add(double *sum, double term)
{
	if (!isnan(term))
		*sum = isnan(*sum) ? term : *sum + term;
}
