#include "config/config_file.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "base/failure.h"
#include "config/netdev_names.h"
#include "config/options.h"

#define BLANKS " \t\f\v"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

NAMED_VEC(words, const char *);

/* As in collectd.conf, a backslash makes the next character literal. Returns what follows. */
static char *unquote(char *text)
{
	char quote = *text, *out = text;

	for (text++; *text != quote; *out++ = *text++) {
		text += *text == '\\';
		if (!*text)
			return NULL;
	}
	*out = '\0';
	return text + 1;
}

/* Cuts the text into values, in place. Returns why that cannot be done, or NULL. */
static const char *split_values(char *at, struct words *values)
{
	while (*(at += strspn(at, BLANKS ",;")) && *at != '#') {
		if (vec_add(values, at))
			return "out of memory";
		if (*at == '"' || *at == '\'') {
			if (!(at = unquote(at)))
				return "a quotation mark is not closed";
			continue;
		}
		for (; *at && !strchr(BLANKS "#", *at); at++)
			if (*at & 0x80 || *at == '"' || *at == '\'')
				return "a value has a stray or typographic quotation mark, "
				       "or another character that needs plain \" around the value";

		bool is_last = !*at || *at == '#';

		at[strchr(",;", at[-1]) ? -1 : 0] = '\0';
		if (is_last)
			break;
		at++;
	}
	return NULL;
}

static int apply_values(struct config *config, const struct option_row *option,
			const struct words *values, char error[MESSAGE_SIZE])
{
	vec_each(value, values)
		if (option_set(config, option, option->key, *value, error))
			return -EINVAL;
	return 0;
}

static int apply_line(struct config *config, char *line, char error[MESSAGE_SIZE])
{
	char key[64], *at = line + strspn(line, BLANKS);
	size_t key_length = strcspn(at, BLANKS "=:\"");

	/* People paste the whole block from collectd.conf. */
	if (!*at || *at == '#' || strncasecmp(at, "<Plugin ", 8) == 0 ||
	    strncasecmp(at, "</Plugin>", 9) == 0)
		return 0;
	snprintf(key, sizeof(key), "%.*s", (int)key_length, at);
	at += key_length + strspn(at + key_length, BLANKS "=:");

	struct words values = { 0 };
	struct config trial = { 0 };
	const char *why = split_values(at, &values);
	const struct option_row *option = option_for_line(key, why ? 1 : values.count, error);

	if (option && option->offset == offsetof(struct config, file))
		why = "one file cannot name another";
	if (option && why)
		snprintf(error, MESSAGE_SIZE, "%s: %s", option->key, why);

	/* A wrong line is left out whole, so it is tried on an empty config first. */
	int err = !option || why ? -EINVAL : apply_values(&trial, option, &values, error);

	err = err ? err : apply_values(config, option, &values, error);
	config_free(&trial);
	vec_free(&values);
	return err;
}

static int apply_lines(struct config *config, const char *path, char *text,
		       bool (*complain)(const char *format, ...))
{
	char error[MESSAGE_SIZE];
	unsigned wrong = 0;

	text += strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
	for (unsigned number = 1; *text && wrong < LIMIT_WRONG_LINES; number++) {
		char *line = text, *end = text + strcspn(text, "\r\n");

		text = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
		*end = '\0';
		if (apply_line(config, line, error) == 0)
			continue;
		complain("%s:%u: %s. %s ignored", path, number, error,
			 ++wrong < LIMIT_WRONG_LINES ? "The line is" : "The rest of the file is");
	}
	return wrong ? -EBADMSG : 0;
}

/* The caller frees *text, also after a failure. */
static int read_text(const char *path, char **text)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return -errno;
	*text = calloc(1, LIMIT_CONFIG_BYTES + 2);

	size_t length = *text ? fread(*text, 1, LIMIT_CONFIG_BYTES + 1, file) : 0;
	int err = !*text			? -ENOMEM
		  : ferror(file)		? -errno
		  : length > LIMIT_CONFIG_BYTES ? -EFBIG
		  : strlen(*text) < length	? -EILSEQ
						: 0;

	fclose(file);
	return err;
}

static int merge_file(struct config *config, bool (*complain)(const char *format, ...))
{
	char path[PATH_MAX + sizeof(CONFIG_FILE)];
	char *text = NULL;
	struct config both = { 0 };

	if (config->file)
		snprintf(path, sizeof(path), "%s", config->file);
	else
		snprintf(path, sizeof(path), "%s" CONFIG_FILE, config->root ? config->root : "");

	int err = read_text(path, &text);
	int lines_err = err || !text ? 0 : apply_lines(&both, path, text, complain);

	free(text);
	if (!config->file && (err == -ENOENT || err == -ENOTDIR))
		return 0;
	err = err ? err : options_copy(&both, config);
	config_free(err ? &both : config);
	if (!err) {
		*config = both;
		return lines_err;
	}
	complain("%s: %s", path,
		 err == -EILSEQ ? "it is not plain text; save it as UTF-8, not UTF-16"
				: error_text(err));
	return err;
}

int config_file_load(struct config *config, bool (*complain)(const char *format, ...))
{
	int err = merge_file(config, complain);

	if (netdev_names_resolve(config) == 0)
		return err;
	complain("out of memory");
	return -ENOMEM;
}

int config_copy(struct config *to, const struct config *from)
{
	int err = options_copy(to, from);

	return err ? err : netdev_names_resolve(to);
}
