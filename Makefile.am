ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

# See configure.ac for why there are no other definitions.
DEFS = -D_GNU_SOURCE -DRDMA_VERSION='"$(PACKAGE_VERSION)"'
AM_CPPFLAGS = -I$(srcdir)/src -I$(srcdir)/standalone
# Hidden, or collectd's own symbols could take the place of ours.
AM_CFLAGS = -std=gnu11 -pthread -fPIC -fvisibility=hidden -Wall -Wextra -Wconversion -Wshadow $(WERROR)

include sources.am

# A plain archive, since libtool would take twice as long over each file as the compiler does.
noinst_LIBRARIES = libcore.a
libcore_a_SOURCES = $(core_sources)

noinst_LIBRARIES += libpoller.a
libpoller_a_SOURCES = $(poller_sources)

bin_PROGRAMS = rdmastat
rdmastat_SOURCES = standalone/main.c
rdmastat_LDADD = libpoller.a libcore.a -lmnl
dist_man_MANS = standalone/rdmastat.1

if HAVE_YAJL
bin_PROGRAMS += rdmacompare
rdmacompare_SOURCES = \
	contrib/compare/answer.c contrib/compare/answer.h \
	contrib/compare/answer_json.c \
	contrib/compare/answer_text.c \
	contrib/compare/bandwidth.c contrib/compare/bandwidth.h \
	contrib/compare/bounds.h \
	contrib/compare/clues.c contrib/compare/clues.h \
	contrib/compare/complaint.c contrib/compare/complaint.h \
	contrib/compare/differences.c contrib/compare/differences.h \
	contrib/compare/fleet.c contrib/compare/fleet.h \
	contrib/compare/hostlist.c contrib/compare/hostlist.h \
	contrib/compare/intake.c contrib/compare/intake.h \
	contrib/compare/layout.c contrib/compare/layout.h \
	contrib/compare/node.c contrib/compare/node.h \
	contrib/compare/outliers.c contrib/compare/outliers.h \
	contrib/compare/own_reports.c contrib/compare/own_reports.h \
	contrib/compare/rail_use.c contrib/compare/rail_use.h \
	contrib/compare/rdmacompare.c \
	contrib/compare/report_parser.c contrib/compare/report_parser.h \
	contrib/compare/victims.c contrib/compare/victims.h
rdmacompare_LDADD = libpoller.a libcore.a -lyajl
dist_man_MANS += contrib/compare/rdmacompare.1
endif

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

tests_unit_unit_SOURCES = $(unit_sources)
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

EXTRA_DIST = LICENSE NEWS README.md .ci .clang-format .clang-tidy setup.cfg contrib docs tests
# automake distributes only the manual pages of what is being built.
EXTRA_DIST += plugin/collectd-rdma.5

dist-hook:
	cd $(distdir)/tests && rm -rf unit/unit unit/shortage unit/*.o unit/*.log unit/*.trs unit/.dirstamp
	rm -f $(distdir)/contrib/compare/*.o $(distdir)/contrib/compare/.dirstamp
	find $(distdir) -type d \( -name __pycache__ -o -name .deps -o -name .libs \) -prune -exec rm -rf {} +
