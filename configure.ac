AC_PREREQ([2.69])
AC_INIT([collectd-rdma], [0.3.0])
AC_CONFIG_SRCDIR([src/monitor.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [turn warnings into errors, as CI does])])
AS_IF([test "x$enable_werror" = xyes], [AC_SUBST([WERROR], [-Werror])])

AC_CHECK_HEADER([libmnl/libmnl.h], [:],
  [AC_MSG_ERROR([libmnl's header is missing: install libmnl-dev or libmnl-devel])])
AC_CHECK_LIB([mnl], [mnl_socket_open2], [:], [AC_MSG_ERROR([libmnl 1.0.4 or later is needed])])
# Before glibc 2.34, dlopen() was in a part of libc with a name of its own.
AC_SEARCH_LIBS([dlopen], [dl])
AC_CHECK_DECL([RDMA_NLDEV_CMD_STAT_GET], [],
  [AC_MSG_ERROR([the headers of Linux 5.3 or later are needed; the running kernel may be older])],
  [#include <rdma/rdma_netlink.h>])

AC_ARG_WITH([yajl],
  [AS_HELP_STRING([--with-yajl],
    [build rdmacompare, which needs yajl 2; the default is to build it if yajl is there])],
  [], [with_yajl=auto])
have_yajl=no
AS_IF([test "$with_yajl" != no],
  [AC_CHECK_HEADER([yajl/yajl_parse.h], [AC_CHECK_LIB([yajl], [yajl_config], [have_yajl=yes])])])
AS_IF([test "$with_yajl" = yes && test "$have_yajl" = no],
  [AC_MSG_ERROR([--with-yajl: yajl 2 is missing: install libyajl-dev or yajl-devel])])
AM_CONDITIONAL([HAVE_YAJL], [test "$have_yajl" = yes])

AC_CHECK_LIB([cmocka], [_cmocka_run_group_tests], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

# collectd's headers include its own config.h if HAVE_CONFIG_H is set, which would replace our
# PACKAGE_VERSION. So we have no config.h, and pass the one thing we need as RDMA_VERSION.
AC_ARG_WITH([collectd],
  [AS_HELP_STRING([--with-collectd=DIR],
    [build the plugin against a collectd source tree; "no" builds the poller alone])],
  [], [with_collectd=auto])
AS_CASE([$with_collectd],
  [no], [],
  [yes|auto], [
    for dir in /usr/local/include/collectd /usr/include/collectd; do
      AS_IF([test -f "$dir/core/daemon/plugin.h"],
        [COLLECTD_CPPFLAGS="-isystem $dir -isystem $dir/core"
         # Vendors change this length, and only config.h knows.
         length=$(sed -n 's/^#define DATA_MAX_NAME_LEN  *//p' "$dir/core/config.h" 2>/dev/null)
         COLLECTD_CPPFLAGS="$COLLECTD_CPPFLAGS${length:+ -DDATA_MAX_NAME_LEN=$length}"
         break])
    done],
  [
    collectd_tree=$(cd "$with_collectd" 2>/dev/null && pwd)
    AS_IF([test ! -f "$collectd_tree/src/daemon/plugin.h"],
      [AC_MSG_ERROR([--with-collectd: $with_collectd has no src/daemon/plugin.h])])
    COLLECTD_CPPFLAGS="-isystem $collectd_tree/src -isystem $collectd_tree/src/daemon"
    AS_IF([test -f "$collectd_tree/src/config.h"],
      [COLLECTD_CPPFLAGS="$COLLECTD_CPPFLAGS -DHAVE_CONFIG_H"])])

have_collectd=no
AS_IF([test "$with_collectd" != no], [
  AC_MSG_CHECKING([for collectd's plugin.h])
  saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS -D_GNU_SOURCE $COLLECTD_CPPFLAGS"
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <daemon/plugin.h>]], [[value_list_t list;]])],
    [have_collectd=yes])
  CPPFLAGS=$saved_CPPFLAGS
  AC_MSG_RESULT([$have_collectd])
  AS_IF([test "$have_collectd" = no && test "$with_collectd" != auto],
    [AC_MSG_ERROR([collectd's plugin.h does not compile; in a source tree, run its ./configure first])])])
AC_SUBST([COLLECTD_CPPFLAGS])
AM_CONDITIONAL([HAVE_COLLECTD], [test "$have_collectd" = yes])

# collectd looks in one folder, whatever our prefix. But a prefix that was given is to be kept to.
AC_ARG_WITH([plugindir],
  [AS_HELP_STRING([--with-plugindir=DIR],
    [where rdma.so goes @<:@collectd's plugin folder if it is under the prefix, or if no prefix is
     given; else LIBDIR/collectd@:>@])],
  [plugindir=$withval], [
  AC_PATH_PROG([COLLECTD], [collectd], [false], [$PATH:/usr/local/sbin:/usr/sbin])
  found=$("$COLLECTD" -h 2>/dev/null | sed -n 's/^ *Plugin directory  *//p')
  AS_CASE([$prefix:$found],
    [NONE:/*|"$prefix:${prefix%/}"/*], [plugindir=$found],
    [plugindir='${libdir}/collectd'])])
AC_SUBST([plugindir])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_IF([test "$have_collectd" = yes],
  [AC_MSG_NOTICE([building rdmastat and the collectd plugin, which goes to $plugindir])],
  [AC_MSG_NOTICE([building the poller rdmastat alone, without the plugin: that needs collectd's headers (collectd-dev, or --with-collectd=DIR)])])
AS_IF([test "$have_yajl" = no && test "$with_yajl" = auto],
  [AC_MSG_NOTICE([not building rdmacompare: that needs yajl (libyajl-dev or yajl-devel)])])
AS_IF([test "$have_cmocka" = no], [AC_MSG_NOTICE([cmocka is missing, so make check will not run])])
