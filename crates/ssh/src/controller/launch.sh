refuse() {
  echo "$1; name another folder as thin_dir in the roster" >&2
  exit 73
}
binary=$folder/brine-$digest
[ -d "$folder" ] || (umask 077 && mkdir -p "$folder") || refuse "cannot make $folder"
[ -O "$folder" ] && [ ! -L "$folder" ] || refuse "$folder belongs to another user"
if [ ! -x "$binary" ]; then
  echo "need $platform"
  read -r length || exit
  find "$folder" -maxdepth 1 -name "brine-*" -mtime +7 -exec rm -f {} +
  draft=$binary.$$
  if head -c "$length" >"$draft" && [ "$(wc -c <"$draft")" -eq "$length" ]; then
    chmod 700 "$draft" && mv -f "$draft" "$binary"
  else
    rm -f "$draft"
    refuse "cannot write $binary"
  fi
  [ -x "$binary" ] || refuse "programs cannot run from $folder"
fi
# At a lower level, every bash that a state starts would take itself for an ssh login and read .bashrc.
export SHLVL=2
echo ready
exec "$binary" ssh-agent "$folder"
