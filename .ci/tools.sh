# shellcheck shell=bash disable=SC2154
# Installs tools for the scripts in this folder. Set `tools` first.

die() {
  echo "error: $1" >&2
  exit 1
}

# once NAME PINS COMMAND...: fills $tools/NAME, unless it already has these pins.
once() {
  local folder=$tools/$1 pins=$2
  shift 2
  if [ -f "$folder/.pins" ] && [ "$(cat "$folder/.pins")" = "$pins" ]; then return; fi
  rm -rf "$folder"
  mkdir -p "$tools"
  "$@"
  echo "$pins" >"$folder/.pins"
}

apt_install() {
  local sudo=()
  if [ "$(id -u)" != 0 ]; then sudo=(sudo); fi
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
}
