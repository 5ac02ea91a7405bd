#include "unit.h"
#include "view/name_list.h"

TEST(lists_of_names_lose_nothing)
{
	static const char *const names[] = { "bond",	"hfi1_00",     "hfi1_01",
					     "mlx5_8",	"mlx5_9",      "mlx5_10",
					     "mlx5_12", "mlx5_bond_0", "rdmap16s27" };
	struct buffer out = { 0 };

	put_name_list(&out, names, LENGTH(names));
	put_char(&out, '\0');
	assert_string_equal(out.bytes,
			    "bond, hfi1_[00-01], mlx5_[8-10,12], mlx5_bond_0, rdmap16s27");
	buffer_free(&out);
}

GROUP(CASE(lists_of_names_lose_nothing))
