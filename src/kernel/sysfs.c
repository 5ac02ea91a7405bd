#include "kernel/sysfs.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

bool sysfs_parse_state(const char *text, uint32_t *state)
{
	uint64_t number;

	if (!text_take_u64(&text, &number) || *text != ':' || number > UINT8_MAX)
		return false;
	*state = (uint32_t)number;
	return true;
}

bool sysfs_parse_rate(const char *text, uint64_t *bps)
{
	uint64_t rate;

	if (!text_take_decimal(&text, 1000000000, &rate) || !text_take(&text, " Gb/sec") || !rate)
		return false;
	*bps = rate;
	return true;
}

bool sysfs_parse_link_mode(const char *text, char *mode, size_t size)
{
	const char *start = strchr(text, '(');
	size_t length = start ? strspn(++start, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ ") : 0;

	if (!length || length >= size || start[length] != ')')
		return false;
	text_copy(mode, length + 1, start);
	return true;
}

bool sysfs_parse_hex(const char *text, uint32_t *number)
{
	size_t digits = text_take(&text, "0x") ? strspn(text, "0123456789abcdefABCDEF") : 0;

	if (!digits || digits > 8 || (text[digits] && text[digits] != '\n'))
		return false;
	*number = (uint32_t)strtoul(text, NULL, 16);
	return true;
}

bool sysfs_parse_hugepage_size(const char *name, uint64_t *bytes)
{
	uint64_t kib;

	if (!text_take(&name, "hugepages-") || *name == '0' || !text_take_u64(&name, &kib) ||
	    strcmp(name, "kB") != 0 || kib > UINT64_MAX / 1024)
		return false;
	*bytes = kib * 1024;
	return true;
}

bool sysfs_is_pci_address(const char *name)
{
	return fnmatch("????*:??:??.[0-7]", name, 0) == 0;
}
