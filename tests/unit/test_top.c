#include "by_hand.h"

/* Compares the lines of --top below its heading. */
static void assert_top(size_t lines, const char *expected)
{
	struct buffer out = written(write_top, NO_LINES, (struct screen){ 80, lines, false });

	for (char *erase; (erase = strstr(out.bytes, "\033[K"));)
		memmove(erase, erase + strlen("\033[K"), strlen(erase + strlen("\033[K")) + 1);
	assert_string_equal(strchr(out.bytes, '\n') + 1, expected);
	buffer_free(&out);
}

/* clang-format off */
static void add_busy_node(void)
{
	for (unsigned i = 0; i < 5; i++) {
		set(add_port(arena_printf(&report.arena, "a%u", i), 1), RX_BYTES, i * 1e9);
		set(add_process(i + 1, "rank"), GROUP_EXCLUSIVE_TX_BYTES, i % 4 * 1e9);
	}
	add_finding(HEALTH_CRITICAL, "a1", 1, "");
	add_finding(HEALTH_WARNING, "a2", 1, "");
}

TEST(top_puts_sick_before_busy_and_counts_what_it_leaves_out)
{
	add_busy_node();
	assert_top(17,
	"RDMA CRITICAL: in brief; in brief\n\n"
	"PORT     STATE  SPEED TX Gb/s TX pkt/s   TX% RX Gb/s RX pkt/s   RX% DROPS/s\n"
	"a1:1     -          -       -        -     -    8.00        -     -       -\n"
	"  ! critical: in brief\n"
	"a2:1     -          -       -        -     -   16.00        -     -       -\n"
	"  ! warning: in brief\n"
	"a4:1     -          -       -        -     -   32.00        -     -       -\n"
	"a3:1     -          -       -        -     -   24.00        -     -       -\n"
	"a0:1     -          -       -        -     -    0.00        -     -       -\n\n"
	"PID  NAME  USER  S  NI  THR  QP  PINNED  RES  TX Gb/s  COMMAND\n"
	"  4  rank  -     -   -    -   -       -    -    24.00  -\n"
	"  3  rank  -     -   -    -   -       -    -    16.00  -\n"
	"  2  rank  -     -   -    -   -       -    -     8.00  -\n"
	"2 of 5 processes not shown");
	add_busy_node();
	assert_top(11,
	"RDMA CRITICAL: in brief; in brief\n\n"
	"PORT     STATE  SPEED TX Gb/s TX pkt/s   TX% RX Gb/s RX pkt/s   RX% DROPS/s\n"
	"a1:1     -          -       -        -     -    8.00        -     -       -\n"
	"  ! critical: in brief\n"
	"4 of 5 ports not shown, 1 of them sick\n\n"
	"PID  NAME  USER  S  NI  THR  QP  PINNED  RES  TX Gb/s  COMMAND\n"
	"  4  rank  -     -   -    -   -       -    -    24.00  -\n"
	"4 of 5 processes not shown");
}

TEST(top_ranks_an_owner_of_a_shared_adapter_by_its_upper_bound)
{
	struct entity *alone = add_process(1, "alone"), *both = add_process(2, "both");

	set(alone, GROUP_EXCLUSIVE_TX_BYTES, 2e9);
	set(alone, GROUP_SHARED_TX_BYTES, 0);
	set(both, GROUP_EXCLUSIVE_TX_BYTES, 1e9);
	set(both, GROUP_SHARED_TX_BYTES, 1.5e9);
	assert_top(6,
	"RDMA OK: 0 ports active\n\n"
	"PID  NAME   USER  S  NI  THR  QP  PINNED  RES  TX Gb/s  COMMAND\n"
	"  2  both   -     -   -    -   -       -    -   <20.00  -\n"
	"  1  alone  -     -   -    -   -       -    -    16.00  -");
}

TEST(top_has_exactly_the_lines_of_any_window)
{
	for (size_t lines = 1; lines < 40; lines++) {
		add_busy_node();
		add(ENTITY_GPU, "0", NULL);

		struct buffer out = written(write_top, NO_LINES, (struct screen){ 80, lines, true });

		assert_int_equal(keep_lines(&out, 0, SIZE_MAX), lines - 1);
		/* Whatever has no room is counted. */
		assert_true(lines < 12 || (strstr(out.bytes, "rank") || strstr(out.bytes, "5 processes")));
		buffer_free(&out);
	}
}
/* clang-format on */

TEST(all_ports_fit_before_any_remark_and_the_one_that_gave_up_is_first)
{
	for (unsigned i = 0; i < 14; i++) {
		struct entity *port = add_port(arena_printf(&report.arena, "p%u", i), 1);

		set(port, RX_BYTES, i * 1e9);
		rise(port, &metrics[CNP_SENT], 5);
		rise(port, &metrics[TIMEOUTS], i == 3);
		entity_add_reading(port, (struct reading){ &metrics[RETRIES_EXCEEDED], i == 2,
							   .rise = i == 2 });
		add_process(i + 1, "rank");
	}

	struct buffer out = written(write_top, NO_LINES, (struct screen){ 80, 24, false });
	const char *order[] = { "p2:1", "retries_exceeded +1", "p3:1", "p13:1", "p0:1", "rank" };
	const char *at = out.bytes;

	for (size_t i = 0; i < LENGTH(order); i++)
		assert_non_null(at = strstr(at, order[i]));
	assert_null(strstr(out.bytes, "ports not shown"));
	buffer_free(&out);
}

GROUP(CASE(top_puts_sick_before_busy_and_counts_what_it_leaves_out),
      CASE(top_ranks_an_owner_of_a_shared_adapter_by_its_upper_bound),
      CASE(top_has_exactly_the_lines_of_any_window),
      CASE(all_ports_fit_before_any_remark_and_the_one_that_gave_up_is_first))
