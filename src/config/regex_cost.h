/* What regcomp() and regexec() cannot be trusted with: they may crash, or take gigabytes. */
#pragma once

/*
 * Returns why an extended regular expression, shorter than PATTERN_SIZE, is refused, or NULL. One
 * with wrong syntax may pass, and is left to regcomp().
 */
const char *regex_refusal(const char *expression);
