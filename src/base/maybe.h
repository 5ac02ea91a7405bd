/* Figures that may be unknown, which NAN stands for. Both leave *into alone for an unknown one. */
#pragma once

#include <math.h>

static inline void maybe_add(double *into, double term)
{
	if (!isnan(term))
		*into = isnan(*into) ? term : *into + term;
}

static inline void maybe_raise(double *into, double value)
{
	if (value > *into || isnan(*into))
		*into = value;
}
