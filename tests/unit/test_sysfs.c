#include <string.h>

#include "base/text.h"
#include "kernel/sysfs.h"
#include "unit.h"

TEST(sysfs_texts)
{
	uint64_t number = 0;
	uint32_t small = 0;
	char mode[16];

	assert_true(sysfs_parse_link_mode("120 Gb/sec (12X FDR10)\n", mode, sizeof(mode)));
	assert_false(sysfs_parse_link_mode("10 Gb/sec", mode, sizeof(mode)) ||
		     sysfs_parse_link_mode("10 Gb/sec ()", mode, sizeof(mode)) ||
		     sysfs_parse_link_mode("10 Gb/sec (4X SD", mode, sizeof(mode)) ||
		     sysfs_parse_link_mode("10 Gb/sec (4X SDR SDR SDR SDR)", mode, sizeof(mode)));
	assert_string_equal(mode, "12X FDR10");
	assert_true(sysfs_parse_rate("2.5 Gb/sec (1X SDR)\n", &number));
	assert_int_equal(number, 2500000000);
	assert_true(sysfs_parse_rate("400 Gb/sec (4X NDR)\n", &number));
	assert_int_equal(number, 400000000000);
	assert_false(sysfs_parse_rate("0 GB/sec\n", &number) ||
		     sysfs_parse_rate("0 Gb/sec", &number));
	assert_true(sysfs_parse_state("4: ACTIVE\n", &small));
	assert_int_equal(small, 4);
	assert_false(sysfs_parse_state("ACTIVE", &small) || sysfs_parse_state("4", &small));
	assert_true(sysfs_parse_hex("0x1c\n", &small));
	assert_int_equal(small, 28);
	assert_false(sysfs_parse_hex("0x", &small) || sysfs_parse_hex("0x123456789", &small));
	assert_true(sysfs_parse_hugepage_size("hugepages-1048576kB", &number));
	assert_int_equal(number, 1 << 30);
	assert_false(sysfs_parse_hugepage_size("hugepages-kB", &number));
	assert_true(sysfs_is_pci_address("0000:1a:00.0") && sysfs_is_pci_address("10000:01:00.7"));
	assert_false(sysfs_is_pci_address("mlx5_core.sf.2"));
}

GROUP(CASE(sysfs_texts))
