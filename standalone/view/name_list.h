/* Writes names as Slurm writes hosts: "mlx5_[0-3,6], rxe0". The names must be in natural order. */
#pragma once

#include "buffer.h"

/* Writes the first names, as far as they differ only in their last number. Returns how many. */
size_t put_name_run(struct buffer *out, const char *const *names, size_t count);
void put_name_list(struct buffer *out, const char *const *names, size_t count);
