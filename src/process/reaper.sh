#!/bin/sh
# The reaper: it outlives a skillgate that is killed, and cleans up after it. $1 is the temporary folder.
# Each line of its input adds (+) or removes (-) a target: a process group as -ID, or a mark, which may name a folder.
# shellcheck disable=SC2046,SC2086 # Targets and process ids are lists of plain words.

targets=' '
while read -r sign target; do
  case $sign in
    +) targets="$targets$target " ;;
    -) targets="${targets%% "$target" *} ${targets#* "$target" }" ;;
  esac
done

groups='' marks=''
for target in $targets; do
  case $target in
    -*) groups="$groups $target" ;;
    *) marks="$marks $target" ;;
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

orphans() {
  for mark in $marks; do with_descendants $(having environ "SKILLGATE_PROCESS=$mark"); done
}

# A child without the mark can only be found through its parent, so search while the parents are alive.
known=$(orphans)
if [ -n "$groups" ]; then
  kill -s TERM -- $groups
  sleep 1
fi
kill -s KILL -- $groups $known $(orphans)
# One search can miss a process that is forking or is in exec at that moment.
kill -s KILL -- $(orphans)

for mark in $marks; do
  # A folder without a lock file was kept on purpose.
  if [ -f "$1/$mark.lock" ] && [ ! -L "$1/$mark" ]; then
    chmod -R u+rwx "$1/$mark"
    rm -rf "${1:?}/$mark" && rm -f "$1/$mark.lock"
  fi
done
