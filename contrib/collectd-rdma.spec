# The plugin needs collectd's own headers. Where no package has them, name a configured source
# tree of the installed version, or build the poller alone:
#   rpmbuild -tb collectd-rdma-VERSION.tar.gz --define 'collectd_source /usr/src/collectd-5.12.0'
#   rpmbuild -tb collectd-rdma-VERSION.tar.gz --without plugin
%bcond_without plugin
%{!?_unitdir:%global _unitdir /usr/lib/systemd/system}

Name:           collectd-rdma
Version:        0.3.0
Release:        1%{?dist}
Summary:        Collectd plugin for RDMA ports and the jobs that use them
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(libmnl)
BuildRequires:  systemd-rpm-macros
BuildRequires:  yajl-devel
Requires:       collectd%{?_isa} >= 5.8

%description
The rdma plugin reports traffic, errors and link state of InfiniBand, RoCE,
iWARP and EFA adapters under names that mean the same for every vendor, and
queue pairs and registered memory by program, user, Slurm job or Kubernetes pod.

%package -n rdmastat
Summary:        Report RDMA traffic, errors and the processes behind them

%description -n rdmastat
rdmastat shows the ports of InfiniBand, RoCE, iWARP and EFA adapters and the
processes that use them, in the manner of iostat. It also writes JSON and the
formats of collectd, Graphite, InfluxDB and Prometheus. rdmacompare reads the
reports of many nodes, and finds the odd one or the one that slowed a job.

%prep
%setup -q

%build
%if %{with plugin}
%configure --with-yajl --with-plugindir=%{_libdir}/collectd --with-collectd%{?collectd_source:=%{collectd_source}}
%else
%configure --with-yajl --without-collectd
%endif
%make_build

%install
%make_install
install -Dpm 644 contrib/rdmastat.service %{buildroot}%{_unitdir}/rdmastat.service
%if %{with plugin}
install -Dpm 644 contrib/collectd/rdma.conf %{buildroot}%{_sysconfdir}/collectd.d/rdma.conf
%endif

%post -n rdmastat
%{?systemd_post:%systemd_post rdmastat.service}

%preun -n rdmastat
%{?systemd_preun:%systemd_preun rdmastat.service}

%postun -n rdmastat
%{?systemd_postun_with_restart:%systemd_postun_with_restart rdmastat.service}

%if %{with plugin}
%files
%license LICENSE
%doc NEWS README.md docs contrib/collectd contrib/grafana
%config(noreplace) %{_sysconfdir}/collectd.d/rdma.conf
%{_libdir}/collectd/rdma.so
%{_mandir}/man5/collectd-rdma.5*
%endif

%files -n rdmastat
%license LICENSE
%doc NEWS README.md docs contrib/hardware-check contrib/slurm
%doc contrib/grafana/prometheus.json contrib/prometheus
%{_bindir}/rdmacompare
%{_bindir}/rdmastat
%{_datadir}/bash-completion/completions/rdmastat
%{_mandir}/man1/rdmacompare.1*
%{_mandir}/man1/rdmastat.1*
%{_unitdir}/rdmastat.service
