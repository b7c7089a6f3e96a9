#!/bin/sh
# Installs Brine, taking the command line of bootstrap-salt.sh.
set -eu

usage() {
  cat <<'END'
Usage: install.sh [OPTIONS] [stable|onedir|onedir_rc|testing|git [VERSION]]

  -A HOST    the minion's master            -M  run a master
  -i ID      the minion's id                -N  run no minion
  -c FOLDER  configuration and keys to copy -W  run the API
  -k FOLDER  minions' keys to accept        -X  do not start the services
  -j JSON    the minion's configuration     -C  only configure
  -J JSON    the master's configuration     -F  overwrite files, keeping a .bak
  -p PACKAGE also install this package      -H URL  a proxy for downloads

The binary is $BRINE_SOURCE: a brine or its tarball, as a path or a URL. $BRINE_SHA256 is checked
if set, and is required unless the source is a path or https. The default is bin/brine beside this script.
END
}

say() { echo "install.sh: $*" >&2; }
fail() { say "$@"; exit 1; }

etc=/etc/salt
master='' id='' from='' accepted='' minion_json='' master_json='' packages=''
is_master='' is_api='' is_minion=yes no_start='' only_configure='' overwrite=''
while getopts ':A:i:c:k:j:J:p:H:MNWXCFSYQULyKhvabdDfIlnPqrVg:R:s:T:x:' option; do
  case $option in
    A) master=$OPTARG ;;
    i) id=$OPTARG ;;
    c) from=$OPTARG ;;
    k) accepted=$OPTARG ;;
    j) minion_json=$OPTARG ;;
    J) master_json=$OPTARG ;;
    p) packages="$packages $OPTARG" ;;
    H) export http_proxy="$OPTARG" https_proxy="$OPTARG" ;;
    M) is_master=yes ;;
    N) is_minion='' ;;
    W) is_api=yes ;;
    X) no_start=yes ;;
    C) only_configure=yes overwrite=yes ;;
    F) overwrite=yes ;;
    L | y | K) ;; # salt-cloud and salt-ssh are always there, and what -c names is always kept.
    S | Y | Q | U) fail "Brine does not support -$option" ;;
    h | v) usage; exit ;;
    :) fail "-$OPTARG needs a value" ;;
    \?) fail "unknown option -$OPTARG; -h lists the options" ;;
    *) say "ignoring -$option, which tunes Salt's own installer" ;;
  esac
done
shift $((OPTIND - 1))
case ${1:-stable} in
  stable | onedir | onedir_rc | testing | git) ;;
  *) fail "unknown kind of install: $1" ;;
esac
[ $# -le 2 ] || fail "options go before $1"
[ $# -lt 2 ] || say "ignoring Salt's version $2: BRINE_SOURCE chooses the release"
[ -n "$is_minion" ] || [ -z "$master$id" ] || fail "-A and -i are for a minion, and -N asks for none"
for folder in "$from" "$accepted"; do
  [ -z "$folder" ] || [ -d "$folder" ] || fail "there is no folder $folder"
done
[ "$(id -u)" -eq 0 ] || fail "only root can install Brine"

# In /opt, because /tmp often forbids running programs.
mkdir -p /opt
work=$(mktemp -d /opt/.brine-install.XXXXXX)
trap 'rm -rf "$work"' EXIT
brine=$work/brine

download() {
  if command -v curl >/dev/null; then
    curl --fail --silent --show-error --location --proto-redir =https --output "$brine" "$1"
  else
    wget -q -O "$brine" "$1"
  fi
}

fetch_binary() {
  source=${BRINE_SOURCE:-$(dirname "$0")/bin/brine}
  case $source in
    https://*) download "$source" || fail "cannot download BRINE_SOURCE" ;;
    *://*)
      [ -n "${BRINE_SHA256:-}" ] || fail "set BRINE_SHA256, or use https"
      download "$source" || fail "cannot download BRINE_SOURCE"
      ;;
    *) cp "$source" "$brine" || fail "set BRINE_SOURCE to a brine or its tarball" ;;
  esac
  if [ -n "${BRINE_SHA256:-}" ]; then
    [ "$(sha256sum <"$brine")" = "$BRINE_SHA256  -" ] || fail "BRINE_SOURCE does not match BRINE_SHA256"
  fi
  if [ "$(head -c 4 "$brine" | tail -c 3)" != ELF ]; then
    tar -C "$work" -xzf "$brine" && mv "$work"/*/bin/brine "$brine" || fail "BRINE_SOURCE holds no brine"
  fi
  chmod 755 "$brine"
  "$brine" --version >/dev/null || fail "this brine does not run here"
}

# place SOURCE TARGET MODE, if there is such a source.
place() {
  [ -f "$1" ] && ! cmp -s "$1" "$2" || return 0
  if [ -e "$2" ]; then
    [ -n "$overwrite" ] || { say "keeping $2; -F overwrites it"; return 0; }
    cp -p "$2" "$2.bak"
  fi
  case $2 in
    $etc/pki/*) (umask 077 && mkdir -p "${2%/*}") ;;
  esac
  install -m "$3" "$1" "$2"
}

# JSON is YAML already.
place_json() {
  [ -n "$1" ] || return 0
  printf '%s\n' "$1" >"$work/json"
  place "$work/json" "$2" 640
}

configure() {
  mkdir -p $etc
  place_json "$minion_json" $etc/minion
  place_json "$master_json" $etc/master
  if [ -n "$from" ] && [ -n "$is_minion" ]; then
    [ -n "$minion_json" ] || place "$from/minion" $etc/minion 640
    place "$from/grains" $etc/grains 640
    place "$from/minion.pem" $etc/pki/minion/minion.pem 400
    place "$from/minion.pub" $etc/pki/minion/minion.pub 644
    place "$from/master_sign.pub" $etc/pki/minion/master_sign.pub 644
  fi
  if [ -n "$from" ] && [ -n "$is_master$only_configure" ]; then
    [ -n "$master_json" ] || place "$from/master" $etc/master 640
    place "$from/master.pem" $etc/pki/master/master.pem 400
    place "$from/master.pub" $etc/pki/master/master.pub 644
  fi
  if [ -n "$accepted" ]; then
    for key in "$accepted"/*; do place "$key" "$etc/pki/master/minions/${key##*/}" 644; done
  fi
}

if [ -n "$only_configure" ]; then
  configure
  mkdir -p $etc/minion.d
  [ -z "$master" ] || echo "master: $master" >$etc/minion.d/99-master-address.conf
  [ -z "$id" ] || { rm -f $etc/minion.d/99-id.conf && echo "$id" >$etc/minion_id; }
  exit
fi

fetch_binary
configure
set -- ${is_master:+--role master} ${is_api:+--role api} ${is_minion:+--role minion}
if [ $# -eq 0 ]; then
  set -- --no-services
else
  set -- "$@" ${no_start:+--no-start} ${master:+--master "$master"} ${id:+--id "$id"}
fi
"$brine" install "$@"
for package in $packages; do
  "$brine" call --local pkg.install "$package" refresh=True
done
