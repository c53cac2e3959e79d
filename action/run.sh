#!/usr/bin/env bash
# The logic of action.yml: `run.sh install`, then `run.sh check`. Inputs come as INPUT_* variables.
# It must work in the bash 3.2 of macOS, where `set -u` takes an empty array for an unset one.
set -eo pipefail

# The agents' keys are added to these.
KEYS=(JEV_API_KEY OPENROUTER_API_KEY OPENAI_API_KEY CLOUDFLARE_API_TOKEN CUSTOM_DECISION_API_KEY
  CHAT_JUDGE_API_KEY LLM_API_KEY)
# GitHub drops a step's whole summary if it passes 1 MiB.
SUMMARY_BYTES=1000000

main() {
  trap 'fail_not_scored "The action stopped unexpectedly. See the log."' EXIT
  scratch=$(mktemp -d "$RUNNER_TEMP/skillgate.XXXXXX")
  # Fixes where the store is, and makes the paths in annotations start at the workspace.
  export SKILLGATE_ROOT=${SKILLGATE_ROOT:-$GITHUB_WORKSPACE}
  add_agents_keys
  split_words "$INPUT_ARGS"
  case $1 in
    install)
      plan_cache
      install_skillgate
      install_agent
      finish 0
      ;;
    check) check ;;
  esac
}

# ---- Talking to the runner

finish() {
  trap - EXIT
  exit "$1"
}

output() { printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"; }

summary() { printf '%s\n\n' "$1" >>"$GITHUB_STEP_SUMMARY"; }

# Ends as not scored. The reason must hold no unchecked input. A second argument names a log to quote.
fail_not_scored() {
  summary "## skillgate: not scored"
  summary "$1"
  if [ -s "$2" ]; then
    # Indented text is a code block that nothing inside it can close.
    summary "$(tr '\r' '\n' <"$2" | tail -n 30 | cut -c 1-500 | sed 's/^/    /')"
  fi
  echo "::error title=skillgate not scored::$1"
  output gate "not scored"
  finish 2
}

random_hex() { od -An -N16 -tx1 /dev/urandom | tr -d ' \n'; }

# Runs a command whose output the runner must not obey, and keeps that output in $scratch/log.
untrusted() {
  local token status=0
  token=$(random_hex)
  echo "::stop-commands::$token"
  "$@" </dev/null 2>&1 | mask_keys | tee "$scratch/log" || status=$?
  echo "::$token::"
  return "$status"
}

# Also ends the last line, without which the runner would miss the next command.
mask_keys() {
  local line name
  while IFS= read -r line || [ -n "$line" ]; do
    for name in "${KEYS[@]}" "${KEYS[@]/#/SKILLGATE_}"; do
      if [ -n "${!name}" ]; then line=${line//"${!name}"/***}; fi
    done
    printf '%s\n' "$line"
  done
}

has_key() {
  local name prefixed
  for name in "$@"; do
    prefixed=SKILLGATE_$name
    if [ -n "${!prefixed}${!name}" ]; then return 0; fi
  done
  return 1
}

# ---- Inputs

# Sets `words` by the shell's rules for quotes and backslashes. Nothing is expanded.
split_words() {
  local text=$1 at char word='' quote='' started=''
  words=()
  for ((at = 0; at < ${#text}; at++)); do
    char=${text:at:1}
    if [ "$char" = "$quote" ]; then
      quote=
    elif [ "$quote" = "'" ]; then
      word+=$char
    elif [ "$char" = "\\" ]; then
      at=$((at + 1))
      char=${text:at:1}
      if [ "$char" = $'\n' ]; then continue; fi
      if [ -z "$char" ] || { [ -n "$quote" ] && [[ $char != [\"\\\$\`] ]]; }; then word+="\\"; fi
      word+=$char started=yes
    elif [ -n "$quote" ]; then
      word+=$char
    elif [ "$char" = "'" ] || [ "$char" = '"' ]; then
      quote=$char started=yes
    elif [[ $char != [[:space:]] ]]; then
      word+=$char started=yes
    elif [ -n "$started" ]; then
      words+=("$word")
      word='' started=''
    fi
  done
  if [ -n "$quote" ]; then fail_not_scored "The input \`args\` has a quote that is not closed."; fi
  if [ -n "$started" ]; then words+=("$word"); fi
}

has_flag() {
  local word
  for word in "${words[@]}"; do
    case $word in "$1" | "$1"=*) return 0 ;; esac
  done
  return 1
}

chosen_harness() {
  local harness=${INPUT_HARNESS:-${SKILLGATE_HARNESS:-auto}} previous='' word
  for word in "${words[@]}"; do
    if [ "$previous" = --harness ]; then harness=$word; fi
    case $word in --harness=*) harness=${word#*=} ;; esac
    previous=$word
  done
  if has_flag --offline; then harness=script; fi
  printf '%s\n' "$harness"
}

# An empty input leaves the workflow's own variable, or its absence, as it is.
export_if_given() {
  if [ -n "$2" ]; then export "$1=$2"; fi
}

# ---- The cache

# Reads stdin, since a backslash in a file's name would change the output.
sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c 1-64
}

plan_cache() {
  local prefix save=false
  # Stored evidence can replace a trial, and nobody reviews a binary file in a pull request.
  if git -C "$SKILLGATE_ROOT" ls-files 2>/dev/null | grep -iE '^\.skillgate(/runs\.sqlite.*)?$' >/dev/null; then
    fail_not_scored "The store in \`.skillgate\` is committed, so its evidence cannot be trusted. Remove it from git."
  fi
  # A pull request's cache is its own. Other events write to a branch's cache, which later runs trust,
  # so they may save only what that branch's own code produced.
  case $GITHUB_EVENT_NAME in
    pull_request) save=true ;;
    push | merge_group | schedule | workflow_dispatch)
      if [ "$(git -C "$SKILLGATE_ROOT" rev-parse HEAD 2>/dev/null)" = "$GITHUB_SHA" ]; then save=true; fi
      ;;
  esac
  prefix=skillgate-$RUNNER_OS-$RUNNER_ARCH-$(printf '%s\0' "$INPUT_PATH" "$INPUT_HARNESS" "$INPUT_ARGS" | sha256)-
  # The rest of the folder is not cached, because it may contain a file of keys.
  output cache-path "$SKILLGATE_ROOT/.skillgate/runs.sqlite*"
  output cache-prefix "$prefix"
  # A cache entry cannot be replaced, so each run needs a key of its own.
  output cache-key "$prefix$(random_hex)"
  output cache-save "$save"
}

# ---- Installing

# Other people's install scripts get no keys, and the checked project's .npmrc or toolchain file is not read.
installer() (
  unset "${KEYS[@]}" "${KEYS[@]/#/SKILLGATE_}"
  # OpenCode's providers have keys too.
  for name in $(compgen -e); do
    case $name in *_API_KEY) unset "$name" ;; esac
  done
  cd "$scratch" && "$@"
)

# Prints the HTTP status, which is 000 if no whole answer came.
download() {
  local status
  status=$(curl --silent --show-error --location --retry 2 --connect-timeout 30 --max-time 600 \
    --write-out '%{http_code}' --output "$scratch/$2" --url "$1/$2") || status=000
  echo "$status"
}

release_archive() {
  case $RUNNER_OS-$RUNNER_ARCH in
    Linux-X64) echo skillgate-x86_64-unknown-linux-gnu.tar.gz ;;
    Linux-ARM64) echo skillgate-aarch64-unknown-linux-gnu.tar.gz ;;
    macOS-X64) echo skillgate-x86_64-apple-darwin.tar.gz ;;
    macOS-ARM64) echo skillgate-aarch64-apple-darwin.tar.gz ;;
    Windows-X64) echo skillgate-x86_64-pc-windows-msvc.zip ;;
  esac
}

# Returns 1 only if there is no such release for this machine. Any other failure ends the action.
install_release() {
  local releases=$ACTION_SERVER/$ACTION_REPOSITORY/releases folder archive status expected
  archive=$(release_archive)
  if [ -z "$ACTION_REPOSITORY" ] || [ -z "$archive" ]; then return 1; fi
  if [ "$1" = latest ]; then folder=$releases/latest/download; else folder=$releases/download/v$1; fi

  status=$(download "$folder" SHA256SUMS)
  if [ "$status" = 404 ]; then return 1; fi
  [ "$status" = 200 ] || fail_not_scored "The release's SHA256SUMS could not be downloaded (HTTP $status). Run the job again."
  expected=$(awk -v name="$archive" '$2 == name || $2 == "*" name { print $1 }' "$scratch/SHA256SUMS")
  [ -n "$expected" ] || fail_not_scored "The release has no checksum for $archive, so nothing was installed."
  status=$(download "$folder" "$archive")
  [ "$status" = 200 ] || fail_not_scored "$archive could not be downloaded (HTTP $status). Run the job again."
  [ "$(sha256 <"$scratch/$archive")" = "$expected" ] ||
    fail_not_scored "$archive does not match its checksum, so nothing was installed."

  mkdir "$scratch/bin"
  case $archive in
    *.zip) untrusted installer unzip -q "$archive" skillgate.exe -d bin ;;
    *) untrusted installer tar -xzf "$archive" -C bin skillgate ;;
  esac || fail_not_scored "$archive could not be unpacked." "$scratch/log"
}

install_skillgate() {
  local own version pattern='^(latest|source|[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?)$'
  own=$(awk -F '"' '/^version = / { print $2; exit }' "$GITHUB_ACTION_PATH/Cargo.toml")
  version=${INPUT_VERSION:-$own}
  version=${version#v}
  [[ $version =~ $pattern ]] || fail_not_scored "The input \`version\` must be a release such as $own, \`latest\` or \`source\`."

  if [ "$version" = source ] || ! install_release "$version"; then
    case $version in
      source | latest | "$own") echo "Building skillgate $own from the action's checkout." ;;
      *) fail_not_scored "There is no release $version for this machine, and the action's checkout is $own." ;;
    esac
    untrusted installer cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$scratch" \
      --target-dir "$RUNNER_TEMP/skillgate-build" ||
      fail_not_scored "skillgate could not be built. Set up a current Rust toolchain before this step." "$scratch/log"
  fi
  untrusted "$scratch/bin/skillgate" --version ||
    fail_not_scored "skillgate does not start on this machine. Try \`version: source\`." "$scratch/log"
  echo "$scratch/bin" >>"$GITHUB_PATH"
}

agent_table() { grep -v '^#' "$GITHUB_ACTION_PATH/action/agents.txt" | tr -d '\r'; }

# Sets the variables that describe an agent, from its row in that table.
read_agent() {
  local key_list program_list
  read -r agent_names agent_variable program_list agent_package key_list || return
  agent=${agent_names%%,*}
  IFS=, read -ra agent_programs <<<"$program_list"
  read -ra agent_keys <<<"$key_list"
}

add_agents_keys() {
  while read_agent; do KEYS+=("${agent_keys[@]}"); done < <(agent_table)
}

# If a *_BIN variable is wrong, skillgate must report it. Installing another copy would hide the mistake.
has_agent() {
  local program
  if [ -n "${!agent_variable}" ]; then return 0; fi
  for program in "${agent_programs[@]}"; do
    if command -v "$program" >/dev/null; then return 0; fi
  done
  return 1
}

# Stops at the agent that is to be installed. Returns 1 if there is none.
find_missing_agent() {
  local harness
  harness=$(chosen_harness)
  while read_agent; do
    if [ "$harness" = auto ] && has_agent; then return 1; fi
  done < <(agent_table)
  while read_agent; do
    if [ "$harness" = auto ] && has_key "${agent_keys[@]}"; then return 0; fi
    if [[ ,$agent_names, == *,"$harness",* ]] && ! has_agent; then return 0; fi
  done < <(agent_table)
  return 1
}

# OpenCode takes the key of any provider, so no list of keys is complete. This keeps only what an installer needs.
agent_installer() (
  for name in $(compgen -e); do
    case $name in
      PATH | HOME | USER | LOGNAME | SHELL | TMPDIR | TMP | TEMP | LANG | LC_* | XDG_* | CI | LD_LIBRARY_PATH) ;;
      *_PROXY | *_proxy | SSL_CERT_* | CURL_CA_BUNDLE) ;;
      NODE_* | NPM_* | npm_config_* | NVM_* | VOLTA_* | ASDF_* | MISE_*) ;;
      SYSTEMROOT | SYSTEMDRIVE | WINDIR | COMSPEC | PATHEXT | USERPROFILE | *APPDATA | PROCESSOR_* | MSYS*) ;;
      *) export -n "${name?}" ;;
    esac
  done
  installer "$@"
)

npm_install() {
  # An agent's install script may put its program in place, and npm wants such scripts approved.
  mkdir agent && printf '{"allowScripts": {"%s": true}}\n' "${1%@*}" >agent/package.json &&
    npm install --prefix "$scratch/agent" --no-audit --no-fund "$1"
}

# Cursor is not on npm, and its own installer takes no version.
cursor_install() {
  mkdir agent && curl -fsSL https://cursor.com/install -o install-cursor.sh && HOME=$scratch/agent bash install-cursor.sh
}

install_agent() {
  local programs=$scratch/agent/node_modules/.bin
  find_missing_agent || return 0
  if [ "$agent" = cursor ]; then
    programs=$scratch/agent/.local/bin
    untrusted agent_installer cursor_install
  else
    untrusted agent_installer npm_install "$agent_package"
  fi || fail_not_scored "The agent $agent could not be installed." "$scratch/log"
  untrusted agent_installer "$programs/${agent_programs[0]}" --version ||
    fail_not_scored "The agent $agent was installed but does not start." "$scratch/log"
  if [ "$agent" = opencode ] && ! command -v rg >/dev/null; then
    # It needs ripgrep to load a skill. This makes it download its own copy once, which all trials then use.
    untrusted agent_installer "$programs/opencode" debug rg files --limit 1 ||
      echo "::warning title=skillgate::OpenCode could not download ripgrep. Install ripgrep before this step."
  fi
  echo "$programs" >>"$GITHUB_PATH"
}

# ---- Checking

# Whether an input is true. The first argument is its name.
is_on() {
  case $2 in
    true) return 0 ;;
    false | '') return 1 ;;
    *) fail_not_scored "The input \`$1\` must be true or false." ;;
  esac
}

# Sets `flags` from the inputs, and `by_change` if only what changed is checked.
choose_flags() {
  local against=''
  flags=() by_change=''
  if has_flag --against; then
    against=yes
  elif [ -n "$INPUT_AGAINST" ]; then
    # If git knows no such ref, skillgate says so.
    flags+=("--against=$(known_ref "$INPUT_AGAINST" || printf '%s' "$INPUT_AGAINST")")
    against=yes
  fi
  if [ -n "$against" ] || has_flag --changed || has_flag --changed-since; then by_change=yes; fi
  # After a merge nothing differs from the main branch, so --changed would check nothing there.
  if is_on changed-only "$INPUT_CHANGED_ONLY" && [ -n "$GITHUB_BASE_REF" ] && [ -z "$by_change" ]; then
    flags+=(--changed)
    by_change=yes
  fi
  if is_on accept-case-changes "$INPUT_ACCEPT_CASE_CHANGES" && [ -n "$against" ] && ! has_flag --accept-case-changes; then
    flags+=(--accept-case-changes)
  fi
  # A push that checks everything would fail for each old skill that has no evals.
  if is_on require-evals "$INPUT_REQUIRE_EVALS" && [ -n "$by_change$GITHUB_BASE_REF" ] && ! has_flag --require-evals; then
    flags+=(--require-evals)
  fi
}

check() {
  local report=$scratch/report status=0 gate
  export_if_given SKILLGATE_JUDGE_PROVIDER "$INPUT_JUDGE"
  export_if_given SKILLGATE_JUDGE_MODEL "$INPUT_MODEL"
  export_if_given SKILLGATE_JUDGE_BASE_URL "$INPUT_BASE_URL"
  export_if_given SKILLGATE_JUDGE_ACCOUNT_ID "$INPUT_ACCOUNT_ID"
  export_if_given SKILLGATE_HARNESS "$INPUT_HARNESS"
  choose_flags

  untrusted skillgate check --output "$report" "${flags[@]}" "${words[@]}" -- "${INPUT_PATH:-skills}" || status=$?

  # There is no result after invalid flags, or after --help and --dry-run, which exit 0.
  [ -s "$report/summary.json" ] || fail_not_scored "skillgate wrote no result. Make sure that the inputs \`args\` and \`harness\` are valid." "$scratch/log"
  output report "$report"
  gate=$(awk -F '"' '/^  "gate": / { print $4; exit }' "$report/summary.json")
  case $status:$gate in
    [012]:green | [012]:red | [012]:"not scored") ;;
    *) fail_not_scored "skillgate ended with status $status and no verdict." "$scratch/log" ;;
  esac
  if [ "$status" = 2 ]; then gate="not scored"; fi
  explain "$status" "$gate"
  publish "$status" "$report/summary.json"
  # In a subshell, so that nothing in it can change the verdict.
  if [ -n "$INPUT_COMPARE_TO" ]; then (compare "$report/summary.json") || true; fi
  # Otherwise the cache would grow with every run. A failure here does not change the verdict.
  untrusted skillgate history prune || true
  output gate "$gate"
  finish "$status"
}

# Adds what only the action knows to the summary.
explain() {
  local fork="This pull request comes from a fork, and GitHub gives it no secrets, so the skills were not scored. \
This does not mean that the change is wrong. A maintainer can review it and push it to a branch of this repository."
  if [ "$1" = 2 ] && [ "$FROM_FORK" = true ] && [ "$(chosen_harness)" != script ] && ! has_key "${KEYS[@]}"; then
    summary "> $fork"
    echo "::error title=skillgate not scored::$fork"
  fi
  case $1:$2 in
    0:red | 1:green) summary "> The gate is $2, but a flag in \`args\` makes this step exit $1." ;;
  esac
  if has_flag --shard; then
    summary "> This is one shard. There is no overall verdict until \`skillgate report\` merges the shards."
  fi
}

publish() {
  # With --partial, the other shards are not reported as missing.
  local report=(skillgate report --partial "$2") levels='error|warning|notice'
  # `report` exits with the gate's code, so only its output tells whether it worked.
  "${report[@]}" --format markdown >"$scratch/summary.md" 2>"$scratch/log" || true
  [ -s "$scratch/summary.md" ] || fail_not_scored "The result could not be turned into a summary." "$scratch/log"
  if [ "$(wc -c <"$scratch/summary.md")" -gt "$SUMMARY_BYTES" ]; then
    summary "> This summary is cut to fit GitHub's limit. The report folder has all of it."
  fi
  head -c "$SUMMARY_BYTES" "$scratch/summary.md" >>"$GITHUB_STEP_SUMMARY"

  # A step that passes gets no errors. The lint warnings of the skills that it changed are still worth showing.
  if [ "$1" = 0 ]; then levels='warning|notice'; fi
  if [ "$1" = 0 ] && [ -z "$by_change" ]; then return; fi
  "${report[@]}" --format github 2>/dev/null | grep -aE "^::($levels)[ :]" || true
}

# ---- Comparing

# Formats any text as inline code.
as_code() { printf '\140%s\140' "$(printf '%s' "${1:0:200}" | tr '\140\r\n' "'  ")"; }

# The `pack` of a run, or of each run of a library.
checked_packs() {
  sed -nE 's/^(  |      )"pack": "(.*)",?$/\2/p' "$1" | sed -E 's/(##[A-Za-z]*)\\u005b/\1[/g; s/\\(["\\])/\1/g'
}

# Sets `shared` to the flags of `args` that `compare` lists in its help, each with its values.
shared_flags() {
  local known word flag keep=''
  known=" $(skillgate compare versions --help | grep -oE '^ {2,6}(-[A-Za-z], )?--[a-z-]+' | tr ',\n' '  ')"
  shared=()
  for word in "${words[@]}"; do
    case $word in
      # The run has just made fresh evidence, and the summary needs Markdown.
      --fresh | --json | --format | --format=*) keep= ;;
      -?*)
        if [[ $word == --* ]]; then flag=${word%%=*}; else flag=${word:0:2}; fi
        if [[ $known == *" $flag "* ]]; then keep=yes; else keep=; fi
        ;;
    esac
    if [ -n "$keep" ]; then shared+=("$word"); fi
  done
}

# A checkout of a pull request has its branches only under origin/.
known_ref() {
  local name
  for name in "$1" "origin/$1"; do
    if git -C "$SKILLGATE_ROOT" rev-parse --verify --quiet --end-of-options "$name^{commit}" >/dev/null 2>&1; then
      printf '%s\n' "$name"
      return 0
    fi
  done
  return 1
}

compare() {
  local ref pack none
  none="No comparison with $(as_code "$INPUT_COMPARE_TO"):"
  # The run's own summary may have been cut in the middle of a line.
  summary ""
  if has_flag --shard; then
    summary "$none this is one shard, and a comparison needs all of a pack's cases."
  elif [ "$(git -C "$SKILLGATE_ROOT" rev-parse --is-shallow-repository 2>/dev/null)" = true ]; then
    summary "$none this is a shallow clone. Give actions/checkout \`fetch-depth: 0\`."
  elif ! ref=$(known_ref "$INPUT_COMPARE_TO"); then
    summary "$none git does not know that ref."
  else
    shared_flags
    while IFS= read -r pack; do
      compare_pack "$pack" "$ref"
      if [ $(($(wc -c <"$GITHUB_STEP_SUMMARY") + $(wc -c <"$scratch/comparison.md"))) -gt "$SUMMARY_BYTES" ]; then
        summary "The comparisons of $(as_code "$pack") and the packs after it are left out, to fit GitHub's limit."
        return
      fi
      summary "$(cat "$scratch/comparison.md")"
    done < <(checked_packs "$1")
  fi
}

into_comparison() { "$@" >"$scratch/comparison.md"; }

# Leaves the comparison in $scratch/comparison.md, or a line that says why there is none.
compare_pack() {
  local folder=$1 why
  case $folder in /* | ?:/*) ;; *) folder=$SKILLGATE_ROOT/$folder ;; esac
  if git -C "$folder" cat-file -e "$2:./SKILL.md" 2>/dev/null; then
    # It exits 2 if a case is not scored, and still prints the comparison.
    untrusted into_comparison skillgate compare versions "--git=$2" --format markdown "${shared[@]}" -- "$folder" || true
    if [ -s "$scratch/comparison.md" ]; then return; fi
    why="could not be compared with $(as_code "$2"): $(as_code "$(grep -a -m 1 '^error' "$scratch/log" || echo see the log)")"
  else
    why="is new since $(as_code "$2"), so there is nothing to compare it with."
  fi
  into_comparison printf '%s %s\n' "$(as_code "$1")" "$why"
}

main "$@"
