# shellcheck shell=sh disable=SC2154
# Only a command of the agent comes with -c. A script, such as the agent's own launcher, keeps all that it has.
[ "$1" = -c ] || { PATH=$own$PATH; exec "$real" "$@"; }
# shellcheck disable=SC2086 # It is a list of names.
unset -v $SKILLGATE_HIDDEN SKILLGATE_HIDDEN
exec "$real" "$@"
