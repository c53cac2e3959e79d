# shellcheck shell=sh disable=SC2154
# Stops git commands that only read from starting the programs that the repository's configuration names.

# Moves git's own options out of the arguments. `options` names the variables that hold them.
options='' count=0
take() {
  count=$((count + 1))
  eval "option$count=\$1"
  options="$options \"\$option$count\""
}
while [ $# -gt 1 ]; do
  case $1 in
    -C | -c | --git-dir | --work-tree | --namespace | --config-env) take "$1" && take "$2" && shift 2 ;;
    -*) take "$1" && shift ;;
    *) break ;;
  esac
done

# They go before the caller's options and flags, so that a caller can ask for these programs after all.
no_monitor='-c core.fsmonitor=false'
no_programs="$no_monitor -c core.hooksPath=/dev/null -c log.showSignature=false --no-optional-locks --no-pager"
case ${1-} in
  config) ours='' ;;
  status) ours=$no_programs ;;
  diff | log | show)
    ours=$no_programs subcommand=$1
    shift
    set -- "$subcommand" --no-ext-diff --no-textconv "$@"
    ;;
  *) ours=$no_monitor ;;
esac
eval "set -- $ours $options \"\$@\""
exec "$real" "$@"
