#include "kernel/pci.h"
#include "unit.h"

TEST(unsupported_requests_are_counted_among_aer_errors)
{
	struct aer_counts counts = { 0 };

	assert_true(pci_parse_aer("CmpltTO 2\nUnsupReq 5\nTOTAL_ERR_NONFATAL 7\n", &counts));
	assert_true(counts.total == 7 && counts.unsupported_requests == 5);
	assert_true(pci_parse_aer("RxErr 3\nTOTAL_ERR_COR 3\n", &counts));
	assert_true(counts.total == 3 && counts.unsupported_requests == 0);
	assert_false(pci_parse_aer("UnsupReq 5\n", &counts));
	assert_false(pci_parse_aer("UnsupReq x\nTOTAL_ERR_NONFATAL 7\n", &counts));
	assert_false(pci_parse_aer("TOTAL_ERR_COR 12", &counts));
}

GROUP(CASE(unsupported_requests_are_counted_among_aer_errors))
