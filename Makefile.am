ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

# See configure.ac for why there are no other definitions.
DEFS = -D_GNU_SOURCE -DRDMA_VERSION='"$(PACKAGE_VERSION)"'
AM_CPPFLAGS = -I$(srcdir)/src -I$(srcdir)/standalone
# Hidden, or collectd's own symbols could take the place of ours.
AM_CFLAGS = -std=gnu11 -pthread -fPIC -fvisibility=hidden -Wall -Wextra -Wconversion -Wshadow $(WERROR)

# A plain archive, since libtool would take twice as long over each file as the compiler does.
noinst_LIBRARIES = libcore.a
libcore_a_SOURCES = \
	src/base/address.c src/base/address.h \
	src/base/arena.c src/base/arena.h \
	src/base/clock.h \
	src/base/failure.h \
	src/base/hash.h \
	src/base/ident.c src/base/ident.h \
	src/base/keys.h \
	src/base/limits.h \
	src/base/maybe.h \
	src/base/table.c src/base/table.h \
	src/base/text.c src/base/text.h \
	src/base/vec.h \
	src/collect/batch.c src/collect/batch.h \
	src/collect/check_host.c src/collect/check_host.h \
	src/collect/cmdline.c \
	src/collect/collector.h \
	src/collect/collectors.c \
	src/collect/counters.c src/collect/counters.h \
	src/collect/cpu.c \
	src/collect/device_id.c src/collect/device_id.h \
	src/collect/discovery.c src/collect/discovery.h \
	src/collect/env.c src/collect/env.h \
	src/collect/gpu/amdgpu.c \
	src/collect/gpu/atopgpud.c \
	src/collect/gpu/gpus.c src/collect/gpu/gpus.h \
	src/collect/gpu/nvml.c \
	src/collect/hardware/functions.c \
	src/collect/hardware/gids.c \
	src/collect/hardware/hardware.h \
	src/collect/hardware/pcie.c \
	src/collect/hardware/sensors.c \
	src/collect/hardware/uverbs.c \
	src/collect/identity.c src/collect/identity.h \
	src/collect/memory.c \
	src/collect/names.c src/collect/names.h \
	src/collect/poll_state.h \
	src/collect/port/check.c src/collect/port/check.h \
	src/collect/port/dev_reader.c src/collect/port/dev_reader.h \
	src/collect/port/function.c src/collect/port/function.h \
	src/collect/port/link.c src/collect/port/link.h \
	src/collect/port/netdev.c \
	src/collect/port/netdev_search.c src/collect/port/netdev_search.h \
	src/collect/port/paused_time.c src/collect/port/paused_time.h \
	src/collect/port/peak_rate.c src/collect/port/peak_rate.h \
	src/collect/port/peaks.c \
	src/collect/port/port_faults.c src/collect/port/port_faults.h \
	src/collect/port/port_set.c src/collect/port/port_set.h \
	src/collect/port/port_sums.c src/collect/port/port_sums.h \
	src/collect/port/ports.c src/collect/port/ports.h \
	src/collect/port/statistics.c src/collect/port/statistics.h \
	src/collect/port/switchdev.c src/collect/port/switchdev.h \
	src/collect/port/wires.c src/collect/port/wires.h \
	src/collect/process.c src/collect/process.h \
	src/collect/res/connections.c src/collect/res/connections.h \
	src/collect/res/dump_policy.c src/collect/res/dump_policy.h \
	src/collect/res/owner.c src/collect/res/owner.h \
	src/collect/res/owner_id.h \
	src/collect/res/psn.c src/collect/res/psn.h \
	src/collect/res/qp_counters.c src/collect/res/qp_counters.h \
	src/collect/res/qp_dump.c src/collect/res/qp_dump.h \
	src/collect/res/res_count.c src/collect/res/res_count.h \
	src/collect/res/res_dump.c src/collect/res/res_dump.h \
	src/collect/res/res_list.c src/collect/res/res_list.h \
	src/collect/res/res_mrs.c src/collect/res/res_mrs.h \
	src/collect/res/res_pds.c src/collect/res/res_pds.h \
	src/collect/res/res_totals.c src/collect/res/res_totals.h \
	src/collect/slow_turn.h \
	src/collect/user.c \
	src/config/config.c src/config/config.h \
	src/config/expect.c src/config/expect.h \
	src/config/options.c src/config/options.h \
	src/config/pattern.c src/config/pattern.h \
	src/config/regex_cost.c src/config/regex_cost.h \
	src/config/values.c src/config/values.h \
	src/derive/blame.c src/derive/blame.h \
	src/derive/derive.c src/derive/derive.h \
	src/derive/devices.c src/derive/devices.h \
	src/derive/faults.c src/derive/faults.h \
	src/derive/group_row.c src/derive/group_row.h \
	src/derive/grouper.c src/derive/grouper.h \
	src/derive/groups.c src/derive/groups.h \
	src/derive/health/error_history.c src/derive/health/error_history.h \
	src/derive/health/expect.c src/derive/health/expect.h \
	src/derive/health/health.c src/derive/health/health.h \
	src/derive/health/likes.c src/derive/health/likes.h \
	src/derive/health/notify.c src/derive/health/notify.h \
	src/derive/health/readings.c \
	src/derive/health/records.c src/derive/health/records.h \
	src/derive/health/rules.c src/derive/health/rules.h \
	src/derive/link_events.c src/derive/link_events.h \
	src/derive/members.c src/derive/members.h \
	src/derive/memlock.c src/derive/memlock.h \
	src/derive/merge.c src/derive/merge.h \
	src/derive/owners.c src/derive/owners.h \
	src/derive/packets.c src/derive/packets.h \
	src/derive/qps.c src/derive/qps.h \
	src/derive/rates.c src/derive/rates.h \
	src/derive/retries.c src/derive/retries.h \
	src/derive/since.c src/derive/since.h \
	src/derive/traffic.c src/derive/traffic.h \
	src/kernel/attrs.c src/kernel/attrs.h \
	src/kernel/cgroup.c src/kernel/cgroup.h \
	src/kernel/endpoint.c src/kernel/endpoint.h \
	src/kernel/ethtool.c src/kernel/ethtool.h \
	src/kernel/file.c src/kernel/file.h \
	src/kernel/gpud.c src/kernel/gpud.h \
	src/kernel/gpud_reply.c src/kernel/gpud_reply.h \
	src/kernel/netlink.c src/kernel/netlink.h \
	src/kernel/netns.c src/kernel/netns.h \
	src/kernel/nldev.c src/kernel/nldev.h \
	src/kernel/nvml.c src/kernel/nvml.h \
	src/kernel/pci.c src/kernel/pci.h \
	src/kernel/proc.c src/kernel/proc.h \
	src/kernel/resources.c src/kernel/resources.h \
	src/kernel/schedulers.c src/kernel/schedulers.h \
	src/kernel/sysfs.c src/kernel/sysfs.h \
	src/monitor.c src/monitor.h \
	src/sched/pool.c src/sched/pool.h \
	src/sched/ring.c src/sched/ring.h \
	src/sched/sched.c src/sched/sched.h \
	src/sched/subjects.c src/sched/subjects.h \
	src/sched/task.c src/sched/task.h \
	src/series.c \
	src/since/handover.c src/since/handover.h \
	src/since/since_text.c src/since/since_text.h \
	src/since/stuck.c src/since/stuck.h \
	src/snapshot.c src/snapshot.h \
	src/tables/aliases.c src/tables/aliases.h \
	src/tables/metrics.c src/tables/metrics.def src/tables/metrics.h \
	src/tables/netdev_aliases.c src/tables/netdev_aliases.h \
	src/tables/states.c src/tables/states.h \
	src/tables/traits.c src/tables/traits.h

noinst_LIBRARIES += libpoller.a
libpoller_a_SOURCES = \
	standalone/args.c standalone/args.h \
	standalone/buffer.c standalone/buffer.h \
	standalone/check.c \
	standalone/collectd.c \
	standalone/detach.c standalone/detach.h \
	standalone/escape.c standalone/escape.h \
	standalone/format.h \
	standalone/grid.c standalone/grid.h \
	standalone/group_remarks.c standalone/group_remarks.h \
	standalone/influx.c \
	standalone/job_report.c \
	standalone/json.c \
	standalone/name_list.c standalone/name_list.h \
	standalone/output.c standalone/output.h \
	standalone/prometheus.c \
	standalone/record.c standalone/record.h \
	standalone/remarks.c standalone/remarks.h \
	standalone/screen.c standalone/screen.h \
	standalone/since_file.c standalone/since_file.h \
	standalone/table.c standalone/table.h \
	standalone/tags.c \
	standalone/takeover.c standalone/takeover.h \
	standalone/top.c \
	standalone/totals.c \
	standalone/trace.c standalone/trace.h \
	standalone/verdict.c standalone/verdict.h \
	standalone/widths.c standalone/widths.h

bin_PROGRAMS = rdmastat
rdmastat_SOURCES = standalone/main.c
rdmastat_LDADD = libpoller.a libcore.a -lmnl
dist_man_MANS = standalone/rdmastat.1

completiondir = $(datadir)/bash-completion/completions
completion_DATA = completion/rdmastat
CLEANFILES = $(completion_DATA)
completion/rdmastat: contrib/rdmastat.bash
	$(AM_V_GEN)$(MKDIR_P) completion && cp $(srcdir)/contrib/rdmastat.bash $@

if HAVE_COLLECTD
plugin_LTLIBRARIES = rdma.la
rdma_la_SOURCES = plugin/rdma.c
rdma_la_CPPFLAGS = $(AM_CPPFLAGS) $(COLLECTD_CPPFLAGS)
# Given the archive by its path, libtool would warn that it cannot know it to be position-independent.
rdma_la_LIBADD = -L. -l:libcore.a -lmnl
EXTRA_rdma_la_DEPENDENCIES = libcore.a
# nodelete: a thread that is stuck in the kernel needs its code when it returns.
rdma_la_LDFLAGS = -module -avoid-version -export-symbols-regex '^module_register$$' -Wl,-z,nodelete
dist_man_MANS += plugin/collectd-rdma.5

# collectd has no use for libtool's file, without which libtool cannot uninstall.
install-data-hook:
	rm -f $(DESTDIR)$(plugindir)/rdma.la
uninstall-hook:
	rm -f $(DESTDIR)$(plugindir)/rdma.so
endif

if HAVE_CMOCKA
check_PROGRAMS = tests/unit/unit tests/unit/shortage
TESTS = $(check_PROGRAMS)

tests_unit_unit_SOURCES = \
	tests/unit/configure.h \
	tests/unit/main.c \
	tests/unit/map.h \
	tests/unit/polls.c tests/unit/polls.h \
	tests/unit/test_base.c \
	tests/unit/test_counters.c \
	tests/unit/test_docs.c \
	tests/unit/test_dump_policy.c \
	tests/unit/test_entities.c \
	tests/unit/test_escape.c \
	tests/unit/test_events.c \
	tests/unit/test_faults.c \
	tests/unit/test_groups.c \
	tests/unit/test_health.c \
	tests/unit/test_indexed_table.c \
	tests/unit/test_memlock.c \
	tests/unit/test_netlink.c \
	tests/unit/test_options.c \
	tests/unit/test_owners.c \
	tests/unit/test_packets.c \
	tests/unit/test_parsers.c \
	tests/unit/test_pool.c \
	tests/unit/test_psn.c \
	tests/unit/test_rates.c \
	tests/unit/test_retries.c \
	tests/unit/test_ring.c \
	tests/unit/test_schedulers.c \
	tests/unit/test_shared_bytes.c \
	tests/unit/test_system.c \
	tests/unit/test_table.c \
	tests/unit/test_trace.c \
	tests/unit/test_traffic.c \
	tests/unit/unit.h
tests_unit_unit_LDADD = libpoller.a libcore.a -lmnl -lcmocka
tests_unit_unit_LDFLAGS = -Wl,--wrap=sysconf

# It takes the place of these calls, to fail each in turn.
tests_unit_shortage_SOURCES = tests/unit/shortage.c tests/unit/scarcity.c tests/unit/scarcity.h
tests_unit_shortage_LDADD = libpoller.a libcore.a -lmnl -lcmocka
tests_unit_shortage_LDFLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=free \
	-Wl,--wrap=openat,--wrap=scandirat,--wrap=socket,--wrap=mnl_socket_open2,--wrap=mmap \
	-Wl,--wrap=pthread_create
else
check-local:
	@echo 'make check needs cmocka: install libcmocka-dev and run configure again' >&2; exit 1
endif

EXTRA_DIST = LICENSE README.md .clang-format .clang-tidy setup.cfg contrib docs tests

dist-hook:
	cd $(distdir)/tests && rm -rf unit/unit unit/shortage unit/*.o unit/*.log unit/*.trs unit/.dirstamp
	find $(distdir) -type d \( -name __pycache__ -o -name .deps -o -name .libs \) -prune -exec rm -rf {} +
