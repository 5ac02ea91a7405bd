#include "base/address.h"

#include <string.h>

#include "base/text.h"

bool address_parse(const char *text, struct address *out)
{
	*out = (struct address){ .is_abstract = text[0] == '@' };
	if (out->is_abstract)
		return text[1] && text_copy(out->name, sizeof(out->name), text + 1);

	const char *colon = strrchr(text, ':');
	uint64_t port;

	if (!colon || !text_to_u64(colon + 1, &port) || !port || port > UINT16_MAX)
		return false;

	size_t length = (size_t)(colon - text);

	if (length > 2 && text[0] == '[' && colon[-1] == ']') {
		text++;
		length -= 2;
	}
	if (!length || length >= sizeof(out->name))
		return false;
	memcpy(out->name, text, length);
	text_put_u64(out->port, port);
	return true;
}
