/* The rule on the temperatures of an adapter and its transceivers. */
#include "collect/device/sensors.h"
#include "derive/health/rules/health_ctx.h"

#define WARNING_MARGIN_CELSIUS 5
/* A sensor that hovers around the limit is notified once. */
#define HYSTERESIS_CELSIUS 2

struct rule_result judge_temperature(const struct health_ctx *ctx)
{
	const struct sensors_batch *all = ctx_batch(ctx, &sensors_collector);
	const struct sensor *worst = NULL;
	double least_margin = WARNING_MARGIN_CELSIUS + HYSTERESIS_CELSIUS;

	if (!all)
		return CANNOT_TELL;
	vec_each(sensor, &all->sensors) {
		if (sensor->critical_celsius - sensor->celsius <= least_margin) {
			least_margin = sensor->critical_celsius - sensor->celsius;
			worst = sensor;
		}
	}
	if (!worst || least_margin > WARNING_MARGIN_CELSIUS)
		return worst ? NOT_YET_CLEAR : FINE;

	const char *what =
		say("%sat %.0f C", worst->is_module ? "transceiver " : "", worst->celsius);

	return (struct rule_result){ critical_if(least_margin <= 0), what,
				     say("%s %s, and %.0f C is critical",
					 worst->is_module ? "has a" : "is", what,
					 worst->critical_celsius),
				     .advice = "Check the fans and the airflow" };
}
