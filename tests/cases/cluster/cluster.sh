# What the cluster cases share. Master N listens on 127.0.0.N, and keeps everything below /t/mN.
URL=postgresql://brine:s3cret@127.0.0.1/fleet

until_true() {
  local deadline=$((SECONDS + 60))
  while ((SECONDS < deadline)); do "$@" >/t/last.log 2>&1 && return; sleep 0.1; done
  echo "never true: $*"
  tail -n 20 /t/*.log >&2
  exit 1
}

start_database() { pg_ctlcluster 15 main start -o '-c fsync=off'; }
stop_database() { pg_ctlcluster 15 main stop -m fast; }
make_database() {
  start_database
  su postgres -c "psql -q -c \"CREATE USER brine PASSWORD 's3cret'\" -c 'CREATE DATABASE fleet OWNER brine'" >&2
}

# configure N [SETTING...]
configure() {
  mkdir -p "/t/m$1"
  printf '%s\n' "id: m$1" "root_dir: /t/m$1" "interface: 127.0.0.$1" "timeout: 30" \
    'file_roots: {base: [/srv/salt]}' 'pillar_roots: {base: [/srv/pillar]}' "${@:2}" >"/t/m$1/master"
}

# on N COMMAND...
on() { SALT_CONFIG_DIR="/t/m$1" "${@:2}"; }

start_master() {
  SALT_CONFIG_DIR="/t/m$1" salt-master >>"/t/m$1.log" 2>&1 &
  echo $! >"/t/m$1.pid"
  until_true on "$1" salt-run manage.present
}

# stop NAME [SIGNAL]
stop() {
  kill "-${2:-TERM}" "$(cat "/t/$1.pid")"
  wait "$(cat "/t/$1.pid")" 2>/dev/null
}

# start_minion ID MASTER [COMMAND]
start_minion() {
  mkdir -p "/t/$1"
  printf '%s\n' "id: $1" "root_dir: /t/$1" "master: $2" 'acceptance_wait_time: 1' 'recon_max: 1000' >>"/t/$1/minion"
  "${3:-salt-minion}" -c "/t/$1" >>"/t/$1.log" 2>&1 &
  echo $! >"/t/$1.pid"
}

# ask N ARGUMENT...
ask() { on "$1" salt --static --out=json "${@:2}" | jq -cS .; }
runner() { on "$1" salt-run --out=json "${@:2}" | jq -cS .; }
# answers N TARGET COUNT
answers() { [[ $(ask "$1" -t 3 "$2" test.ping | jq '[.[] | select(. == true)] | length') == "$3" ]]; }

# sql STATEMENT
sql() { psql -qAt "$URL" -c "$1"; }
# fire N TAG COUNT [STAMP]: puts TAG/0, TAG/1 and so on onto that master's bus, quicker than any command can.
fire() { python3 /run/case/project/tests/cases/cluster/fire.py "/t/m$1/var/run/salt/master/master_event_pull.ipc" "${@:2}"; }
