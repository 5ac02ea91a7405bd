/* Writes names as Slurm writes hosts: "mlx5_[0-3,6], rxe0". */
#pragma once

#include "buffer.h"

/* The names must be in natural order. */
void put_name_list(struct buffer *out, const char *const *names, size_t count);
