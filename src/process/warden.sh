#!/bin/sh
# The warden: it outlives a skillgate that is killed, and clears up after it. $1 is the temporary folder.
# Each line of its input adds (+) or takes off (-) a charge: a process group as -ID, or a scratch folder's name.
# shellcheck disable=SC2046,SC2086 # Charges and process ids are lists of plain words.

charges=' '
while read -r sign charge; do
  case $sign in
    +) charges="$charges$charge " ;;
    -) charges="${charges%% "$charge" *} ${charges#* "$charge" }" ;;
  esac
done

groups='' folders=''
for charge in $charges; do
  case $charge in
    -*) groups="$groups $charge" ;;
    *) folders="$folders $charge" ;;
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
  for folder in $folders; do with_descendants $(having environ "SKILLGATE_PROCESS=$folder"); done
}

# Once a parent is gone, nothing says whose children these were.
known=$(strays)
if [ -n "$groups" ]; then
  kill -s TERM -- $groups
  sleep 1
fi
kill -s KILL -- $groups $known $(strays)

for folder in $folders; do
  # One without a lock is meant to be kept.
  if [ -f "$1/$folder.lock" ] && [ ! -L "$1/$folder" ]; then
    chmod -R u+rwx "$1/$folder"
    rm -rf "${1:?}/$folder" && rm -f "$1/$folder.lock"
  fi
done
