# packaging/build stages the files, and defines brine_version and staged.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none

Name: brine
Version: %{brine_version}
Release: 1
Summary: SaltStack rebuilt as one binary
License: Apache-2.0
AutoReqProv: no

%description
Runs Salt's states, pillar and commands, and speaks Salt's protocol.
It starts no service and replaces no Salt until `brine install` is run.

%install
cp -a %{staged}/. %{buildroot}

%post
/usr/lib/brine/brine install --from-package

%preun
if [ "$1" -eq 0 ]; then
  /usr/lib/brine/brine uninstall
fi

%files
%defattr(-,root,root,-)
/usr/lib/brine
/usr/share/doc/brine
/usr/share/man/man1/*
/usr/share/bash-completion/completions/*
/usr/share/fish/vendor_completions.d/*
/usr/share/zsh/site-functions/*
