#!/bin/sh
# The warden: it outlives a skillgate that is killed, and clears up after it. $1 is the temporary folder.
# Each line of its input adds (+) or takes off (-) a charge: a process group as -ID, or a mark, which may name a folder.
# shellcheck disable=SC2046,SC2086 # Charges and process ids are lists of plain words.

charges=' '
while read -r sign charge; do
  case $sign in
    +) charges="$charges$charge " ;;
    -) charges="${charges%% "$charge" *} ${charges#* "$charge" }" ;;
  esac
done

groups='' marks=''
for charge in $charges; do
  case $charge in
    -*) groups="$groups $charge" ;;
    *) marks="$marks $charge" ;;
  esac
done

# having FILE PATTERN: the processes whose FILE under /proc matches.
having() { grep -l "$2" /proc/[0-9]*/"$1" | cut -d/ -f3; }

with_descendants() {
  for pid; do
    echo "$pid"
    with_descendants $(having status "^PPid:.$pid\$")
  done
}

strays() {
  for mark in $marks; do with_descendants $(having environ "SKILLGATE_PROCESS=$mark"); done
}

# Once a parent is gone, nothing says whose children these were.
known=$(strays)
if [ -n "$groups" ]; then
  kill -s TERM -- $groups
  sleep 1
fi
kill -s KILL -- $groups $known $(strays)

for mark in $marks; do
  # One without a lock is meant to be kept.
  if [ -f "$1/$mark.lock" ] && [ ! -L "$1/$mark" ]; then
    chmod -R u+rwx "$1/$mark"
    rm -rf "${1:?}/$mark" && rm -f "$1/$mark.lock"
  fi
done
