#include "config/regex_cost.h"

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "base/limits.h"

/* glibc writes each repeat out, and needs memory by the square of the result. */
#define MOST_ATOMS 1000
/* It also copies what follows an anchor, for each way to get there without reading a character. */
#define MOST_SKIPS 48
#define SKIPS_OF_AN_ANCHOR 7

struct cost {
	unsigned long atoms;
	unsigned long skips; /* parts that may match nothing, on its worst path */
	bool may_be_empty;
};

/* A pair of parentheses, or the whole expression. */
struct group {
	struct cost alternatives, branch; /* those that have ended, and the open one */
};

static const struct cost character = { .atoms = 1 };
static const struct cost anchor = { .atoms = 1, .skips = SKIPS_OF_AN_ANCHOR, .may_be_empty = true };
static const struct group new_group = { .branch.may_be_empty = true };

static void end_branch(struct group *group)
{
	group->alternatives.atoms += group->branch.atoms + 1;
	group->alternatives.skips = MAX(group->alternatives.skips, group->branch.skips);
	group->alternatives.may_be_empty |= group->branch.may_be_empty;
	group->branch = new_group.branch;
}

/* @at follows a "[". A "]" that comes first, or closes something like "[:digit:]", is no end. */
static const char *skip_brackets(const char *at)
{
	at += *at == '^';
	at += *at == ']';
	while (*at && *at != ']') {
		const char *end = at[0] == '[' && at[1] && strchr(":.=", at[1])
					  ? strstr(at + 2, (char[]){ at[1], ']', '\0' })
					  : NULL;

		at = end ? end + 2 : at + 1;
	}
	return at + (*at == ']');
}

static unsigned long read_count(const char **at)
{
	unsigned long count = 0;

	for (; **at >= '0' && **at <= '9'; ++*at)
		count = MIN(10 * count + (unsigned long)(**at - '0'), MOST_ATOMS);
	return count;
}

/* Reads one of * + ? {n} {n,} {n,m} {,m}, and returns how many copies it takes. */
static unsigned long read_repeat(const char **at, bool *is_optional)
{
	char sign = *(*at)++;

	*is_optional = sign != '+';
	if (sign != '{')
		return sign == '+' ? 2 : 1;

	unsigned long least = read_count(at), most = least;

	if (**at == ',') {
		++*at;
		most = read_count(at);
	}
	/* glibc reads "\," as a comma, so any other text in the braces counts as the worst. */
	if (**at != '}')
		return MOST_ATOMS;
	++*at;
	*is_optional = !least;
	return MAX(least, most) + !most;
}

static const char *read_repeats(const char **at, struct cost *piece)
{
	while (**at && strchr("*+?{", **at)) {
		bool is_optional, loops = **at != '?';

		if (loops && piece->may_be_empty)
			return "it repeats something that may be empty";

		unsigned long copies = read_repeat(at, &is_optional);

		piece->atoms = piece->atoms * copies + 1;
		piece->may_be_empty |= is_optional;
		if (piece->atoms > MOST_ATOMS)
			return "a repeat is too large, or not written as {N} or {N,M}";
	}
	return NULL;
}

const char *regex_refusal(const char *at)
{
	struct group groups[PATTERN_SIZE] = { new_group }, *group = groups;

	while (*at) {
		char sign = *at++;
		struct cost piece = character;

		if (sign == '(') {
			*++group = new_group;
			continue;
		}
		if (sign == '|') {
			end_branch(group);
			continue;
		}
		if (sign == ')' && group > groups) {
			end_branch(group);
			piece = group->alternatives;
			group--;
		} else if (sign == '[') {
			at = skip_brackets(at);
		} else if (sign == '^' || sign == '$') {
			piece = anchor;
		} else if (sign == '\\' && *at) {
			if (*at >= '1' && *at <= '9')
				return "back-references are not supported";
			piece = strchr("bB<>`'", *at++) ? anchor : character;
		}

		const char *refusal = read_repeats(&at, &piece);

		if (refusal)
			return refusal;
		group->branch.atoms += piece.atoms;
		group->branch.skips += piece.skips + piece.may_be_empty;
		group->branch.may_be_empty &= piece.may_be_empty;
		if (group->branch.skips > MOST_SKIPS)
			return "it has too many anchors and optional parts";
		if (group->alternatives.atoms + group->branch.atoms > MOST_ATOMS)
			return "its repeats are too large";
	}
	return NULL;
}
