/* The text of sysfs and /proc, and the names in it on their way out. */
#include "base/text.h"
#include "base/ident.h"
#include "escape.h"
#include "fuzz.h"
#include "kernel/pci.h"
#include "kernel/proc.h"
#include "kernel/sysfs.h"

static void require_one_line_of_utf8(struct buffer *out)
{
	put_char(out, '\0');
	for (const char *at = out->bytes; at < out->bytes + out->length - 1;) {
		uint32_t c;
		size_t length = text_utf8(at, &c);

		require(length && c >= ' ');
		at += length;
	}
	buffer_free(out);
}

static void write_as_name(const char *text)
{
	struct buffer out = { 0 };
	char ident[IDENT_SIZE];

	put_json_string(&out, text);
	put_influx_tag(&out, text, true);
	put_prometheus_value(&out, text, true);
	require(put_printable(&out, text, 15) <= 15);
	require_one_line_of_utf8(&out);
	ident_make_pair(ident, text, text);
	require(strlen(ident) < IDENT_SIZE && strverscmp(text, text) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = as_text(data, size);
	struct proc_status status;
	struct proc_stat stat;
	uint64_t number;
	uint32_t small;
	char mode[16];

	require(!sysfs_parse_state(text, &small) || small <= UINT8_MAX);
	require(!sysfs_parse_rate(text, &number) || number);
	require(!sysfs_parse_link_mode(text, mode, sizeof(mode)) || (*mode && strstr(text, mode)));
	require(!sysfs_parse_hugepage_size(text, &number) || number);
	require(!proc_parse_stat(text, &stat) || strlen(stat.name) < sizeof(stat.name));
	require(!pci_parse_speed(text, &small) || small);
	require(!pci_parse_width(text, &small) || small);
	struct aer_counts errors = { 0 };

	pci_parse_aer(text, &errors);
	require(errors.unsupported_requests <= errors.total);
	sysfs_parse_hex(text, &small);
	text_to_u64(text, &number);
	proc_parse_status(text, &status);
	proc_parse_memlock(text, &number);
	write_as_name(text);
	free(text);
	return 0;
}
