/* The kinds of value that options take, and how each is read from text. */
#pragma once

#include "config/config.h"

struct value_type {
	const char *allowed;
	/*
	 * Stores @text in @field, a member of @config. Returns 0, -ENOMEM, or -EINVAL, for which
	 * it may put a reason in @why. A failure changes nothing.
	 */
	int (*parse)(struct config *config, void *field, const char *text, char why[MESSAGE_SIZE]);
};

/* Each is followed by the type of its field. */
extern const struct value_type value_boolean;	    /* bool */
extern const struct value_type value_choice;	    /* enum choice */
extern const struct value_type value_count;	    /* size_t */
extern const struct value_type value_time;	    /* uint64_t, in ns */
extern const struct value_type value_peak_interval; /* uint64_t, in ns */
extern const struct value_type value_text;	    /* char *, owned by the config */
extern const struct value_type value_gpu_address;   /* char * */
extern const struct value_type value_gpu_source;    /* enum gpu_source */
extern const struct value_type value_gpu;	    /* the same; an address sets .gpu_address too */
extern const struct value_type value_devices;	    /* struct patterns */
extern const struct value_type value_metrics;	    /* struct patterns */
extern const struct value_type value_processes;	    /* struct patterns */
extern const struct value_type value_findings;	    /* struct patterns */
extern const struct value_type value_expectations;  /* struct expectations */
extern const struct value_type value_preset;	    /* unsigned, of enum metric_flag */
extern const struct value_type value_source;	    /* bool, true for sysfs */
extern const struct value_type value_groupings;	    /* unsigned */
