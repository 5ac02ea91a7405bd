#include "outliers.h"

#include "differences.h"
#include "rail_use.h"

#define HOUR_S 3600.0
/* Congestion on more nodes than this is the fabric's. */
#define MOST_CONGESTED_SUSPECTS 2

/* A count stands out if it passes both floors, and is .factor times the rail's usual one. */
struct sign {
	enum tally tally;
	enum {
		SIGN_OF_DAMAGE,
		SIGN_OF_IB_DAMAGE, /* on Ethernet, drivers fill that file with other things */
		SIGN_OF_CONGESTION
	} nature;
	const char *words;
	double factor, least, least_an_hour;
	double factor_over_crowd; /* see top_of_crowd() */
};

/* The surest come first. Waits differ tenfold between healthy ports, and pauses far more. */
static const struct sign signs[] = {
	{ TALLY_LINK_DOWNS, SIGN_OF_DAMAGE, "link downs", 4, 3, 0, 0 },
	{ TALLY_RECOVERIES, SIGN_OF_IB_DAMAGE, "link recoveries", 4, 3, 0, 0 },
	{ TALLY_PCIE_UNCORRECTABLE, SIGN_OF_DAMAGE, "uncorrectable PCIe errors", 4, 3, 0, 0 },
	{ TALLY_SYMBOL_ERRORS, SIGN_OF_IB_DAMAGE, "symbol errors", 10, 50, 10, 0 },
	{ TALLY_FEC_UNCORRECTED, SIGN_OF_DAMAGE, "blocks that FEC could not repair", 10, 50, 10,
	  0 },
	{ TALLY_RX_ERRORS, SIGN_OF_DAMAGE, "damaged packets", 10, 50, 10, 0 },
	{ TALLY_PCIE_CORRECTABLE, SIGN_OF_DAMAGE, "correctable PCIe errors", 10, 500, 100, 0 },
	{ TALLY_TX_PAUSE, SIGN_OF_CONGESTION, "pauses sent", 30, 1000, 100 * HOUR_S, 20 },
	{ TALLY_ECN_MARKED, SIGN_OF_CONGESTION, "ECN marks", 30, 1000, 100 * HOUR_S, 5 },
	{ TALLY_XMIT_WAIT, SIGN_OF_CONGESTION, "ticks of waiting to send", 30, 1000, 100 * HOUR_S,
	  5 },
};

/* Numbers that are not negative sort as their bits do, which lets peers_compare() take them. */
union rate {
	double value;
	uint64_t bits;
};

static void add_rate(struct clues *found, double rate)
{
	add_value(found, (union rate){ fabs(rate) }.bits);
}

/* After compare_values(). */
static double sorted_rate(const struct clues *found, size_t position)
{
	return (union rate){ .bits = found->values.at[position] }.value;
}

/* One sign on one rail, by rises or by totals. */
struct survey {
	const struct rail *rail;
	const struct sign *sign;
	bool of_rises;
	bool is_history; /* totals, where most reports tell of a period, which they may predate */
	size_t count;
	double median, quartile; /* a second, since periods may differ */
};

/* The time since the boot is not known, so a total must pass an hour's floor. */
static double seconds_of(const struct survey *survey, const struct node *node)
{
	double seconds = node->time_s - node->since_s;

	return survey->of_rises && seconds > 0 ? seconds : HOUR_S;
}

/* NAN where the port has no such count. */
static double count_of(const struct survey *survey, const struct node_port *port)
{
	if (port->model != survey->rail->model ||
	    (survey->sign->nature == SIGN_OF_IB_DAMAGE && port_is_ethernet(port)))
		return NAN;
	return (survey->of_rises ? port->part.rises : port->part.totals)[survey->sign->tally];
}

static double rate_of(const struct survey *survey, const struct node_port *port)
{
	return count_of(survey, port) / seconds_of(survey, port->node);
}

/* A port that moved ten times the bytes may meet ten times the congestion. */
static double allowance_for_traffic(const struct survey *survey, const struct node_port *port)
{
	double times = (port_moved_bytes(port) + LEAST_BUSY_BYTES) /
		       ((double)survey->rail->usual_bytes + LEAST_BUSY_BYTES);

	return survey->sign->nature == SIGN_OF_CONGESTION && times > 1 ? times : 1;
}

/* How many times the port's count is what would still pass. */
static double excess(const struct survey *survey, const struct node_port *port)
{
	const struct sign *sign = survey->sign;
	double seconds = seconds_of(survey, port->node);
	double floor = MAX(sign->least, sign->least_an_hour * seconds / HOUR_S);
	/* A crowded switch raises many ports' congestion, but many bad cables excuse none. */
	double usual = sign->nature == SIGN_OF_CONGESTION ? survey->quartile : survey->median;
	double passing = MAX(floor, sign->factor * usual * seconds);

	return count_of(survey, port) / (passing * allowance_for_traffic(survey, port));
}

/* The highest rate that congestion has outside the few nodes where it is worst. */
static double top_of_crowd(struct clues *found, const struct survey *survey)
{
	const struct node_kind *kind =
		&found->layout.kinds.at[survey->rail->ports.at[0]->node->kind];

	if (survey->sign->nature != SIGN_OF_CONGESTION)
		return 0;
	vec_each(node, &kind->nodes) {
		double highest = 0;

		vec_each(port, &(*node)->ports)
			if (rate_of(survey, port) > highest)
				highest = rate_of(survey, port);
		add_rate(found, highest);
	}

	size_t count = compare_values(found).count;

	return count > MOST_CONGESTED_SUSPECTS
		       ? sorted_rate(found, count - 1 - MOST_CONGESTED_SUSPECTS)
		       : 0;
}

static void add_counts_as_differences(struct clues *found, const struct survey *survey)
{
	vec_each(port, &survey->rail->ports)
		if (!isnan(count_of(survey, *port)))
			add_difference(
				found, (*port)->node, *port,
				(struct difference){
					.setting = FACTS,
					.name = tally_keys[survey->sign->tally]->name,
					.value = say(found, "%.0f", count_of(survey, *port)) });
}

static void judge_port(struct clues *found, const struct survey *survey,
		       const struct node_port *port, double crowds_rate)
{
	const struct sign *sign = survey->sign;
	const char *name = port_text(found, port), *reason = tally_keys[sign->tally]->name;
	double weight = excess(survey, port);

	if (rate_of(survey, port) < sign->factor_over_crowd * crowds_rate) {
		add_remark(found, port->node->name, "congestion",
			   say(found, "%s has far more %s than most, as other nodes have", name,
			       sign->words));
		return;
	}

	const char *text = say(
		found, "%s has %.0f %s%s; %.0f is usual", name, count_of(survey, port), sign->words,
		survey->of_rises ? "" : " in all", survey->median * seconds_of(survey, port->node));

	/* Of two nodes, the one that sends may well be the only one that waits. */
	if (survey->is_history || survey->rail->is_unused ||
	    (survey->count < 3 && sign->nature == SIGN_OF_CONGESTION))
		add_remark(found, port->node->name, reason, text);
	else if (survey->count < 3)
		add_counts_as_differences(found, survey);
	else
		suspect_port(found, port,
			     (struct suspect){ .reason = reason,
					       .text = text,
					       .suspicion = SUSPECT_OUTLIER,
					       .order = (size_t)(sign - signs),
					       .weight = weight });
}

/* A counter has no rise without a period, after a reset, or at its ceiling. */
static bool has_rise(const struct node_port *port, const struct sign *sign)
{
	return !isnan(port->part.rises[sign->tally]);
}

/* A port without a rise is held against the totals of all, which those with one give too. */
static void survey_rail(struct clues *found, struct survey survey)
{
	double crowds_rate = NAN;
	size_t with_period = 0;

	vec_each(port, &survey.rail->ports) {
		with_period += node_has_period((*port)->node);
		if (!isnan(rate_of(&survey, *port)))
			add_rate(found, rate_of(&survey, *port));
	}
	survey.count = compare_values(found).count;
	if (survey.count < 2)
		return;
	survey.is_history = !survey.of_rises && 2 * with_period >= survey.rail->ports.count;
	survey.median = sorted_rate(found, (survey.count - 1) / 2);
	survey.quartile = sorted_rate(found, 3 * (survey.count - 1) / 4);
	vec_each(port, &survey.rail->ports) {
		if (has_rise(*port, survey.sign) != survey.of_rises ||
		    !(excess(&survey, *port) >= 1))
			continue;
		if (isnan(crowds_rate))
			crowds_rate = top_of_crowd(found, &survey);
		judge_port(found, &survey, *port, crowds_rate);
	}
}

void find_outliers(struct clues *found)
{
	vec_each(rail, &found->layout.rails) {
		for (const struct sign *sign = signs; sign < signs + LENGTH(signs); sign++) {
			survey_rail(found, (struct survey){ rail, sign, .of_rises = true });
			survey_rail(found, (struct survey){ rail, sign, .of_rises = false });
		}
	}
}
