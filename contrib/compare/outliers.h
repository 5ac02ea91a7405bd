/* Finds the ports whose errors or congestion stand far above those of the same port elsewhere. */
#pragma once

#include "clues.h"

/* Needs the rails' use. */
void find_outliers(struct clues *found);
