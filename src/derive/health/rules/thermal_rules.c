/* The rule on the temperatures of an adapter and its transceivers. */
#include "collect/device/sensors.h"
#include "derive/health/rules/health_ctx.h"

#define WARNING_MARGIN_CELSIUS 5
/* A sensor that hovers around the limit is notified once. */
#define HYSTERESIS_CELSIUS 2

/* A transceiver's limit is its own high warning, not a point of failure. */
static double celsius_past_warning(const struct sensor *sensor)
{
	return sensor->celsius - sensor->critical_celsius +
	       (sensor->is_module ? 0 : WARNING_MARGIN_CELSIUS);
}

static bool is_critical(const struct sensor *sensor)
{
	return !sensor->is_module && sensor->celsius >= sensor->critical_celsius;
}

struct rule_result judge_temperature(const struct health_ctx *ctx)
{
	const struct sensors_batch *all = ctx_batch(ctx, &sensors_collector);
	const struct sensor *worst = NULL;

	if (!all || !all->sensors.count)
		return CANNOT_TELL;
	vec_each(sensor, &all->sensors) {
		if (is_critical(sensor)) {
			worst = sensor;
			break;
		}
		if (celsius_past_warning(sensor) >=
		    (worst ? celsius_past_warning(worst) : -HYSTERESIS_CELSIUS))
			worst = sensor;
	}
	if (!worst || celsius_past_warning(worst) < 0)
		return worst ? NOT_YET_CLEAR : FINE;

	const char *what =
		say("%sat %.0f C", worst->is_module ? "transceiver " : "", worst->celsius);

	return (struct rule_result){
		critical_if(is_critical(worst)), what,
		say("%s %s, and %.0f C is %s", worst->is_module ? "has a" : "is", what,
		    worst->critical_celsius, worst->is_module ? "its limit" : "critical"),
		.advice = "Check the fans and the airflow"
	};
}
