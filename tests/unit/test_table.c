/* The table's figures, from reports made by hand. */
#include <math.h>

#include "by_hand.h"

#define MIB (1024.0 * 1024)
#define GIB (1024 * MIB)
#define CONTAINER "5d41402abc4b2a76b9719d911017c5925d41402abc4b2a76b9719d911017c592"

/* Compares what stands between the heading and the last, empty line. 0 @columns is a pipe. */
static void assert_table_at(size_t columns, const char *const *lines, const char *expected)
{
	struct buffer out = written(write_table, lines, (struct screen){ .columns = columns });

	out.bytes[out.length - 2] = '\0';
	assert_string_equal(strstr(out.bytes, "node1\n\n") + strlen("node1\n\n"), expected);
	buffer_free(&out);
}

static void assert_table(const char *const *lines, const char *expected)
{
	assert_table_at(0, lines, expected);
}

/* A process with the widest figures that are usual, on adapters 0 to 3, 6 and 10. */
static void add_rank(void)
{
	static const char *const devices[] = { "mlx5_0", "mlx5_1", "mlx5_2",
					       "mlx5_3", "mlx5_6", "mlx5_10" };
	struct entity *process = add_process(4194303, "pt_main_thread");

	entity_add_text(process, "user", "a.long.user.name");
	entity_add_text(process, "job", "12345678");
	entity_add_text(process, "cmdline", "python train.py --config configs/large.yaml");
	set(process, GROUP_QP, 1024);
	set(process, GROUP_PINNED_BYTES, 4 * MIB);
	for (size_t i = 0; i < LENGTH(devices); i++)
		add_group(BY_PID, "4194303", devices[i]);
}

/* The formatter would break the lines of the tables. */
/* clang-format off */
TEST(a_port_has_its_traffic_in_each_direction)
{
	struct entity *port = add(ENTITY_PORT, "mlx5_0", "1");

	entity_add_text(port, "state", "ACTIVE");
	set(port, PORT_LINK_SPEED_BPS, 400e9);
	set(port, TX_BYTES, 12.5e9);
	set(port, RX_BYTES, 1.5e9);
	set(port, TX_PKTS, 3.1e6);
	set(port, RX_PKTS, 420e3);
	set(port, PORT_TX_PERCENT, 25);
	set(port, PORT_RX_PERCENT, 3);
	set(port, PORT_TX_PEAK_BPS, 390e9);
	set(port, PORT_RX_PEAK_BPS, 20.25e9);
	assert_table(NO_LINES,
	"PORT      STATE   SPEED  TX Gb/s  TX pkt/s    TX%  RX Gb/s  RX pkt/s    RX%  DROPS/s\n"
	"mlx5_0:1  ACTIVE   400G   100.00      3.1M   25.0    12.00      420k    3.0        -\n"
	"  TX peak 390.00 Gb/s  RX peak 20.25 Gb/s\n");
}

TEST(drops_are_the_sum_of_the_directions_that_count_them)
{
	struct entity *both = add(ENTITY_PORT, "both", "1");

	set(both, TX_DROPS, 30);
	set(both, RX_DROPS, 12);
	set(add(ENTITY_PORT, "tx", "1"), TX_DROPS, 7);
	set(add(ENTITY_PORT, "rx", "1"), RX_DROPS, 2500);
	assert_table(NO_LINES,
	"PORT      STATE   SPEED  TX Gb/s  TX pkt/s    TX%  RX Gb/s  RX pkt/s    RX%  DROPS/s\n"
	"both:1    -           -        -         -      -        -         -      -       42\n"
	"tx:1      -           -        -         -      -        -         -      -        7\n"
	"rx:1      -           -        -         -      -        -         -      -     2.5k\n");
}

TEST(a_process_has_its_figures)
{
	struct entity *process = add_process(4711, "python");

	entity_add_text(process, "user", "alice");
	entity_add_text(process, "job", "815");
	entity_add_text(process, "state", "S");
	entity_add_label(process, (struct label){ "nice", .number = (uint64_t)-5,
						  .type = LABEL_SIGNED });
	entity_add_text(process, "cmdline", "python train.py");
	set(process, GROUP_THREADS, 12);
	set(process, GROUP_QP, 8);
	set(process, GROUP_PINNED_BYTES, 4 * MIB);
	set(process, GROUP_RESIDENT_BYTES, 1.5 * GIB);
	set(process, GROUP_GPU_PERCENT, 65);
	add_group(BY_PID, "4711", "mlx5_0");
	assert_table(NO_LINES,
	" PID  NAME    USER   JOB  S  NI  THR  QP  PINNED   RES  GPU%  DEVICE  COMMAND\n"
	"4711  python  alice  815  S  -5   12   8      4M  1.5G    65  mlx5_0  python train.py\n");
}

TEST(a_process_has_remarks_only_where_there_is_something_to_say)
{
	struct entity *busy = add_process(1, "busy"), *calm = add_process(2, "calm");

	set(busy, GROUP_EXCLUSIVE_TX_BYTES, 2.5e9);
	set(busy, GROUP_EXCLUSIVE_RX_BYTES, 0.5e9);
	set(busy, GROUP_QP_ERROR, 3);
	set(busy, GROUP_MEMLOCK_PERCENT, 80);
	set(calm, GROUP_EXCLUSIVE_TX_BYTES, 0);
	set(calm, GROUP_EXCLUSIVE_RX_BYTES, 0);
	set(calm, GROUP_QP_ERROR, 0);
	set(calm, GROUP_MEMLOCK_PERCENT, 79);
	assert_table(NO_LINES,
	"PID  NAME  USER  S  NI  THR  QP  PINNED  RES  COMMAND\n"
	"  1  busy  -     -   -    -   -       -    -  -\n"
	"  sole user: TX 20.00 Gb/s, RX 4.00 Gb/s  3 QPs in error  memlock at 80%\n"
	"  2  calm  -     -   -    -   -       -    -  -\n");
}

TEST(a_group_has_its_figures)
{
	struct entity *job = add_group(BY_JOB, "815", NULL);

	set(job, GROUP_PROCESSES, 2);
	set(job, GROUP_QP, 32);
	set(job, GROUP_CQ, 16);
	set(job, GROUP_MR, 5);
	set(job, GROUP_MR_BYTES, 3 * GIB);
	set(job, GROUP_PINNED_BYTES, 512 * MIB);
	set(job, GROUP_RESIDENT_BYTES, 7 * GIB);
	set(job, GROUP_GPU_PERCENT, 130);
	set(job, GROUP_QP_ERROR, 4);
	add_group(BY_JOB, "815", "mlx5_0");
	add_group(BY_JOB, "815", "mlx5_1");
	add_group(BY_JOB, "815", "mlx5_2")->departed = true;
	add_group(BY_JOB, "816", NULL)->departed = true;
	assert_table(NO_LINES,
	"JOB  PROCS  QP  CQ  MR  REGISTERED  PINNED  RES  GPU%  DEVICE\n"
	"815      2  32  16   5          3G    512M   7G   130  mlx5_0+1\n"
	"  on mlx5_[0-1]  4 QPs in error\n");
}

TEST(each_grouping_has_a_table_of_its_own)
{
	set(add_group(BY_NAME, "python", NULL), GROUP_QP, 1);
	set(add_group(BY_USER, "alice", NULL), GROUP_QP, 2);
	set(add_group(BY_JOB, "815", NULL), GROUP_QP, 3);
	set(add_group(BY_POD, "0f3c", NULL), GROUP_QP, 4);
	set(add_group(BY_CGROUP, "/a/b", NULL), GROUP_QP, 5);
	assert_table(NO_LINES,
	"NAME    PROCS  QP  CQ  MR  REGISTERED  PINNED  RES\n"
	"python      -   1   -   -           -       -    -\n\n"
	"USER   PROCS  QP  CQ  MR  REGISTERED  PINNED  RES\n"
	"alice      -   2   -   -           -       -    -\n\n"
	"JOB  PROCS  QP  CQ  MR  REGISTERED  PINNED  RES\n"
	"815      -   3   -   -           -       -    -\n\n"
	"POD   PROCS  QP  CQ  MR  REGISTERED  PINNED  RES\n"
	"0f3c      -   4   -   -           -       -    -\n\n"
	"CGROUP  PROCS  QP  CQ  MR  REGISTERED  PINNED  RES\n"
	"/a/b        -   5   -   -           -       -    -\n");
}

TEST(a_gpu_has_its_figures)
{
	struct entity *gpu = add(ENTITY_GPU, "3", NULL);

	entity_add_text(gpu, "bus_id", "00000000:1A:00.0");
	entity_add_text(gpu, "name", "NVIDIA_H100_80GB_HBM3");
	set(gpu, GPU_BUSY_PERCENT, 50);
	set(gpu, GPU_MEMORY_BUSY_PERCENT, 20);
	set(gpu, GPU_MEMORY_USED_BYTES, 40 * GIB);
	set(gpu, GPU_MEMORY_TOTAL_BYTES, 80 * GIB);
	assert_table(NO_LINES,
	"GPU  BUS               BUSY%  MEM BUSY%  USED  TOTAL  NAME\n"
	"  3  00000000:1A:00.0     50         20   40G    80G  NVIDIA_H100_80GB_HBM3\n");
}

TEST(chosen_metrics_have_their_values_and_counters_their_rates)
{
	struct entity *port = add(ENTITY_PORT, "mlx5_0", "1");

	count(port, &metrics[TX_BYTES], UINT64_MAX - 1, 1250.5);
	count(port, &metrics[RX_BYTES], 44, NAN);
	entity_add_reading(port,
			   (struct reading){ &metrics[LINK_DOWNS], 0, 255, .is_saturated = true });
	set(add_process(4711, "python"), GROUP_QP, 8);
	set(add_group(BY_PID, "4711", "mlx5_0"), GROUP_QP, 6);
	set(add(ENTITY_HOST, NULL, NULL), HOST_PAGE_BYTES, 4096);
	assert_table(LINES("Metric", "*"),
	"OF               NAME    METRIC                     VALUE  PER SECOND\n"
	"mlx5_0:1         -       tx_bytes    18446744073709551614      1250.5\n"
	"mlx5_0:1         -       rx_bytes                      44           -\n"
	"mlx5_0:1         -       link_downs                   255           -\n"
	"  at ceiling\n"
	"pid 4711         python  qp                             8           -\n"
	"pid 4711:mlx5_0  -       qp                             6           -\n"
	"host             -       page_bytes                  4096           -\n");
}

TEST(a_metrics_name_is_cut_only_to_keep_the_numbers_on_the_page)
{
	const struct metric metric = {
		"vport_req_transport_retries_exceeded_on_a_day_when_nothing_went_well",
		.kind = METRIC_COUNTER
	};

	count(add(ENTITY_PORT, "mlx5_0", "1"), &metric, 5, 2);
	assert_table(LINES("Metric", "*"),
	"OF        METRIC                                                                "
	"VALUE  PER SECOND\n"
	"mlx5_0:1  vport_req_transport_retries_exceeded_on_a_day_when_nothing_went_well  "
	"    5         2.0\n");

	count(add_process(4194303, "pt_main_thread"), &metric, UINT64_MAX - 1, 5e10);
	assert_table(LINES("Metric", "*"),
	"OF          NAME           METRIC                                 "
	"               VALUE    PER SECOND\n"
	"pid 4194303 pt_main_thread vport_req_transport_retries_exceeded_+ "
	"18446744073709551614 50000000000.0\n");
}

TEST(a_long_cgroup_keeps_its_end_and_its_device)
{
	const char *path = "/kubepods.slice/kubepods-pod0f3c1a52_7b1e_4c6d_9a88_2d5e6f708192.slice"
			   "/crio-" CONTAINER ".scope";

	set(add_group(BY_CGROUP, path, NULL), GROUP_QP, 8);
	set(add_group(BY_CGROUP, path, "mlx5_0"), GROUP_QP, 6);
	assert_table(LINES("Metric", "qp"),
	"OF        METRIC  VALUE\n"
	"cgroup +5e6f708192.slice/crio-" CONTAINER ".scope\n"
	"          qp          8\n"
	"cgroup +192.slice/crio-" CONTAINER ".scope:mlx5_0\n"
	"          qp          6\n");
}

TEST(a_terminal_loses_columns_or_gains_text_and_a_pipe_keeps_its_own)
{
	add_rank();
	assert_table_at(80, NO_LINES,
	"    PID NAME           USER             JOB        QP PINNED DEVICE\n"
	"4194303 pt_main_thread a.long.user.name 12345678 1024     4M mlx5_[0-3,6,10]\n");
	add_rank();
	assert_table_at(140, NO_LINES,
	"    PID  NAME            USER              JOB       S  NI  THR    QP  PINNED  RES  DEVICE"
	"           COMMAND\n"
	"4194303  pt_main_thread  a.long.user.name  12345678  -   -    -  1024      4M    -  mlx5_["
	"0-3,6,10]  python train.py --config configs/large+\n");
	add_rank();
	assert_table(NO_LINES,
	"    PID NAME           USER       JOB      S NI THR   QP PINNED RES DEVICE   COMMAND\n"
	"4194303 pt_main_thread a.long.us+ 12345678 -  -   - 1024     4M   - mlx5_0+5 python train.py"
	" --conf+\n"
	"  on mlx5_[0-3,6,10]\n");
}

#define PORT_TITLES \
	"PORT      STATE   SPEED  TX Gb/s  TX pkt/s    TX%  RX Gb/s  RX pkt/s    RX%  DROPS/s\n"
#define NO_FIGURES "-           -        -         -      -        -         -      -        -\n"

TEST(congestion_shows_and_no_event_has_two_names)
{
	const struct metric source = { "completer_retry_err", .id = METRIC_COUNT, .flags = ERRORS };
	struct entity *both = add_port("both", 1), *lone = add_port("lone", 1);

	rise(both, &metrics[RETRANSMITS], 8);
	rise(both, &source, 8);
	rise(both, &metrics[TX_PAUSE], 5);
	rise(both, &metrics[TX_PAUSE_PRIO3], 5);
	rise(both, &metrics[RX_PAUSE], 7);
	rise(both, &metrics[RX_PAUSE_PRIO3], 6);
	set(both, TX_PAUSED_PERCENT, 12.5);
	rise(lone, &source, 8);
	rise(lone, &metrics[CNP_SENT], 0);
	rise(lone, &metrics[CNP_HANDLED], 2);
	set(lone, TX_PAUSED_PERCENT, 0);
	assert_table(NO_LINES, PORT_TITLES
	"both:1    " NO_FIGURES
	"  retransmits +8  tx_pause_prio3 +5  rx_pause +7  tx_paused_percent 12.50\n"
	"lone:1    " NO_FIGURES
	"  completer_retry_err +8  cnp_handled +2\n");
}

TEST(each_finding_stands_once_under_the_row_that_it_is_about)
{
	add_port("a0", 1);
	add_port("a0", 2);
	add_port("a1", 2);
	add(ENTITY_DEVICE, "a0", NULL);
	set(add(ENTITY_DEVICE, "hung", NULL), DEVICE_RESPONDING, 0);
	add_finding(HEALTH_CRITICAL, "gone", 0, "gone has left");
	add_finding(HEALTH_CRITICAL, NULL, 0, "too few ports");
	add_finding(HEALTH_CRITICAL, "hung", 0, "hung is not responding");
	add_finding(HEALTH_WARNING, "a0", 2, "a0:2 is slow");
	add_finding(HEALTH_WARNING, "a0", 0, "a0 is hot");
	assert_table(NO_LINES, PORT_TITLES
	"a0:1      " NO_FIGURES "  ! warning: a0 is hot\n"
	"a0:2      " NO_FIGURES "  ! warning: a0:2 is slow\n"
	"a1:2      " NO_FIGURES
	"hung      " NO_FIGURES "  ! critical: hung is not responding\n"
	"gone      " NO_FIGURES "  ! critical: gone has left\n"
	"host      " NO_FIGURES "  ! critical: too few ports\n");
}

/* clang-format on */

TEST(a_job_has_its_user_and_a_pod_its_name)
{
	struct entity *pod = add_group(BY_POD, "0f3c1a52", NULL);

	entity_add_text(add_group(BY_JOB, "4711", NULL), "user", "alice");
	entity_add_text(pod, "pod_name", "train-0");
	entity_add_text(pod, "namespace", "vision");

	struct buffer out = written(write_table, NO_LINES, (struct screen){ 0 });

	assert_non_null(strstr(out.bytes, "\nJOB   USER   PROCS"));
	assert_non_null(strstr(out.bytes, "\n4711  alice  "));
	assert_non_null(strstr(out.bytes, "\nvision/train-0  "));
	buffer_free(&out);
}

GROUP(CASE(a_port_has_its_traffic_in_each_direction),
      CASE(drops_are_the_sum_of_the_directions_that_count_them), CASE(a_process_has_its_figures),
      CASE(a_process_has_remarks_only_where_there_is_something_to_say),
      CASE(a_group_has_its_figures), CASE(each_grouping_has_a_table_of_its_own),
      CASE(a_gpu_has_its_figures), CASE(chosen_metrics_have_their_values_and_counters_their_rates),
      CASE(a_metrics_name_is_cut_only_to_keep_the_numbers_on_the_page),
      CASE(a_long_cgroup_keeps_its_end_and_its_device),
      CASE(a_terminal_loses_columns_or_gains_text_and_a_pipe_keeps_its_own),
      CASE(congestion_shows_and_no_event_has_two_names),
      CASE(each_finding_stands_once_under_the_row_that_it_is_about),
      CASE(a_job_has_its_user_and_a_pod_its_name))
