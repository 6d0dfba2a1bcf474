# shellcheck shell=bash disable=SC2154 # common.sh sets repo
# The image cache: one folder per layer, named <kind>-<digest of its inputs>.

layers=$HCILAB_CACHE/image

# folder_digest FOLDER hashes names and contents, wherever the folder lies.
folder_digest() (
  cd "$1" && find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | digest
)

# build_agent FILE gives the same bytes for the same source, whatever the commit or folder.
build_agent() {
  CGO_ENABLED=0 GOOS=linux GOARCH=amd64 GOAMD64=v1 "$repo/scripts/with-tools" \
    go -C "$repo" build -trimpath -buildvcs=false -ldflags='-s -w -buildid=' -o "$1" ./cmd/hcilab-agent >&2
}

# layer NAME CMD... prints the folder of a layer. If it is missing, CMD fills it
# first, given a folder as its last argument. A layer appears whole or not at all.
layer() (
  folder=$layers/$1
  shift
  if [[ ! -d $folder ]]; then
    lock "$folder.lock" "building the same image"
    if [[ ! -d $folder ]]; then
      rm -rf "$folder.part"
      mkdir "$folder.part"
      ("$@" "$folder.part") >&2
      mv "$folder.part" "$folder"
    fi
  fi
  touch "$folder"
  echo "$folder"
)

# held FOLDER succeeds if a process has a lock on the layer or on a file in it.
# QEMU locks every disk that it reads, backing files too.
held() {
  grep -qFf <(find "$1" "${1%.part}.lock" -type f -printf ':%i \n' 2>/dev/null) /proc/locks
}

# prune removes the layers that are not among the three of their kind used last,
# have been unused for two hours, and are not held.
prune() {
  local kind folder
  for kind in root base golden; do
    find "$layers" -maxdepth 1 -type d -name "$kind-*" -printf '%T@ %p\n' | sort -rn | tail -n +4 | cut -d' ' -f2- |
      while IFS= read -r folder; do
        if [[ $(find "$folder" -maxdepth 0 -mmin +120) ]] && ! held "$folder"; then
          rm -rf "$folder" "${folder%.part}.lock"
        fi
      done
  done
}
