ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

# See configure.ac for why there are no other definitions.
DEFS = -D_GNU_SOURCE -DRDMA_VERSION='"$(PACKAGE_VERSION)"'
AM_CPPFLAGS = -I$(srcdir)/src -I$(srcdir)/standalone
# Hidden, or collectd's own symbols could take the place of ours.
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -Wall -Wextra -Wconversion -Wshadow $(WERROR)

noinst_LTLIBRARIES = libcore.la
libcore_la_LIBADD = -lmnl
libcore_la_SOURCES = \
	src/base/arena.c src/base/arena.h \
	src/base/clock.h \
	src/base/failure.h \
	src/base/ident.c src/base/ident.h \
	src/base/keys.h \
	src/base/limits.h \
	src/base/map.c src/base/map.h \
	src/base/maybe.h \
	src/base/text.c src/base/text.h \
	src/base/vec.c src/base/vec.h \
	src/config/config.c src/config/config.h \
	src/config/options.c src/config/options.h \
	src/config/pattern.c src/config/pattern.h \
	src/config/values.c src/config/values.h \
	src/gather.c src/gather.h \
	src/job/adapter.c src/job/adapter.h \
	src/job/attribution.c src/job/attribution.h \
	src/job/cmdlines.c \
	src/job/counters.c src/job/counters.h \
	src/job/discovery.c src/job/discovery.h \
	src/job/explain.c src/job/explain.h \
	src/job/gpus.c src/job/gpus.h \
	src/job/host.c src/job/host.h \
	src/job/link.c src/job/link.h \
	src/job/lookup.h \
	src/job/owners.c src/job/owners.h \
	src/job/pause.c src/job/pause.h \
	src/job/peaks.c src/job/peaks.h \
	src/job/ports.c src/job/ports.h \
	src/job/processes.c \
	src/job/sets.c src/job/sets.h \
	src/job/tally.c src/job/tally.h \
	src/job/users.c \
	src/monitor.c src/monitor.h \
	src/report/build.h \
	src/report/device.c src/report/device.h \
	src/report/faults.c src/report/faults.h \
	src/report/groups.c src/report/groups.h \
	src/report/hardware.c \
	src/report/history.c src/report/history.h \
	src/report/members.c src/report/members.h \
	src/report/qps.c \
	src/report/report.c src/report/report.h \
	src/report/row.c src/report/row.h \
	src/report/scene.h \
	src/report/series.c src/report/series.h \
	src/report/system.c \
	src/source/attrs.c src/source/attrs.h \
	src/source/cgroup.c src/source/cgroup.h \
	src/source/cpu.c src/source/cpu.h \
	src/source/ethtool.c src/source/ethtool.h \
	src/source/file.c src/source/file.h \
	src/source/gpud.c src/source/gpud.h \
	src/source/gpud_reply.c src/source/gpud_reply.h \
	src/source/netlink.c src/source/netlink.h \
	src/source/nldev.c src/source/nldev.h \
	src/source/proc.c src/source/proc.h \
	src/source/resources.c src/source/resources.h \
	src/source/sysfs.c src/source/sysfs.h \
	src/tables/aliases.c src/tables/aliases.h \
	src/tables/metrics.c src/tables/metrics.h \
	src/tables/states.c src/tables/states.h \
	src/tables/traits.c src/tables/traits.h \
	src/worker/batch.c src/worker/batch.h \
	src/worker/env.c src/worker/env.h \
	src/worker/names.c src/worker/names.h \
	src/worker/pool.c src/worker/pool.h \
	src/worker/ring.c src/worker/ring.h

noinst_LIBRARIES = libpoller.a
libpoller_a_SOURCES = \
	standalone/args.c standalone/args.h \
	standalone/buffer.c standalone/buffer.h \
	standalone/check.c \
	standalone/collectd.c \
	standalone/escape.c standalone/escape.h \
	standalone/format.h \
	standalone/grid.c standalone/grid.h \
	standalone/influx.c \
	standalone/json.c \
	standalone/output.c standalone/output.h \
	standalone/prometheus.c \
	standalone/table.c

bin_PROGRAMS = rdmastat
rdmastat_SOURCES = standalone/main.c
rdmastat_LDADD = libpoller.a libcore.la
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
rdma_la_LIBADD = libcore.la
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
	tests/unit/test_base.c \
	tests/unit/test_counters.c \
	tests/unit/test_docs.c \
	tests/unit/test_escape.c \
	tests/unit/test_groups.c \
	tests/unit/test_netlink.c \
	tests/unit/test_options.c \
	tests/unit/test_parsers.c \
	tests/unit/test_pool.c \
	tests/unit/test_ring.c \
	tests/unit/test_system.c \
	tests/unit/test_table.c \
	tests/unit/unit.h
tests_unit_unit_LDADD = libpoller.a libcore.la -lcmocka
tests_unit_unit_LDFLAGS = -Wl,--wrap=sysconf

# It takes the place of these calls, to fail each in turn.
tests_unit_shortage_SOURCES = tests/unit/shortage.c tests/unit/scarcity.c tests/unit/scarcity.h
tests_unit_shortage_LDADD = libpoller.a libcore.la -lcmocka
tests_unit_shortage_LDFLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=free \
	-Wl,--wrap=openat,--wrap=fdopendir,--wrap=socket,--wrap=mnl_socket_open2,--wrap=mmap \
	-Wl,--wrap=pthread_create
else
check-local:
	@echo 'make check needs cmocka: install libcmocka-dev and run configure again' >&2; exit 1
endif

EXTRA_DIST = LICENSE README.md .clang-format .clang-tidy setup.cfg contrib docs tests

dist-hook:
	cd $(distdir)/tests && rm -rf unit/unit unit/shortage unit/*.o unit/*.log unit/*.trs unit/.dirstamp
	find $(distdir) -type d \( -name __pycache__ -o -name .deps -o -name .libs \) -prune -exec rm -rf {} +
