# shellcheck shell=bash
# Folders and helpers shared by the set-up and image scripts.

repo=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
HCILAB_TOOLS=$(realpath -m -- "${HCILAB_TOOLS:-$repo/.tools}")
HCILAB_CACHE=$(realpath -m -- "${HCILAB_CACHE:-$repo/.cache}")
export HCILAB_TOOLS HCILAB_CACHE

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$*"
  exit 1
}

# refuse ends the script over bad usage or input.
refuse() {
  say "$*"
  exit 2
}

have() { command -v "$1" >/dev/null; }

# in_kit succeeds in what scripts/kit makes, where nothing is built or installed.
in_kit() { [[ -x $repo/kit/bin/terraform ]]; }

hcl_string() {
  local text=${1//\\/\\\\}
  printf '"%s"' "${text//\"/\\\"}"
}

need() {
  local program
  for program; do
    have "$program" || die "$program is missing: run scripts/install-system"
  done
}

# entries prints the lines of list files, without comments.
entries() { grep -hv -e '^#' -e '^$' "$@"; }

# digest prints a short hash of standard input, to name a cache entry by.
digest() { sha256sum | cut -c1-16; }

# logged LOG CMD... runs CMD with its output in LOG, and shows the end of it on failure.
logged() {
  local log=$1
  shift
  "$@" >"$log" 2>&1 && return
  tail -n 30 "$log" >&2
  die "that step failed; its whole output is in $log"
}

# lock FILE WHAT holds FILE on descriptor 9, until the subshell or script ends.
lock() {
  mkdir -p "${1%/*}"
  exec 9>"$1"
  flock -n 9 && return
  say "waiting for another process that is $2"
  flock 9
}
