# shellcheck shell=bash disable=SC2154 # common.sh and build-image set these
# The disk that Packer starts from: Debian 13 made here, or the user's own.

# choose_root sets how to get a root that may own files of many users: mode, for
# mmdebstrap, and the prefixes elevate and enter.
choose_root() {
  [[ -z ${mode:-} ]] || return 0
  need mmdebstrap sfdisk mke2fs
  mode=root elevate=() enter=()
  if [[ $EUID == 0 ]]; then
    return
  elif mmdebstrap --unshare-helper unshare --mount mount -t tmpfs none /tmp 2>/dev/null; then
    mode=unshare enter=(mmdebstrap --unshare-helper)
  elif have sudo; then
    say "user namespaces are closed to $(id -un), so Debian's packages are installed into the image's folder with sudo"
    elevate=(sudo '--preserve-env=http_proxy,https_proxy,no_proxy') enter=(sudo)
    sudo true || die "sudo was refused. To build without it, see \"Without root\" in docs/images.md"
  else
    die "this needs user namespaces or sudo. See \"Without root\" in docs/images.md"
  fi
}

base_packages() {
  local feature
  entries "$repo"/packer/{base,guest}/packages.txt
  for feature in "${features[@]}"; do
    entries "$repo/packer/guest/packages-$feature.txt"
  done
}

# install_debian FOLDER writes a tar of the root file system to standard output.
# FOLDER holds the files that it needs. Only the keys in there are trusted, so
# mmdebstrap need not look for a keyring of its own.
install_debian() (
  components=main
  [[ ${features[*]} != *zfs* ]] || components=main,contrib
  cd /
  # shellcheck disable=SC2016 # mmdebstrap gives each hook the root as $1
  "${elevate[@]}" env HOME=/ TMPDIR=/var/tmp mmdebstrap --verbose --mode="$mode" --variant=minbase \
    --architectures=amd64 --components="$components" --include="$(base_packages | paste -sd,)" \
    --keyring="$1" --keyring="$1/debian.gpg" --skip=check/signed-by \
    --dpkgopt="$1/dpkg.cfg" --aptopt='Acquire::Retries "3"' \
    --essential-hook='install -D -m 644 -t "$1/etc/postgresql-common/createcluster.d" '"$1/hcilab.conf" \
    trixie - ${HCILAB_DEBIAN_MIRROR:+"$HCILAB_DEBIAN_MIRROR"} </dev/null
)

# bootstrap FOLDER installs Debian natively, which is far faster than in an emulated guest.
bootstrap() {
  local minutes=2 keyring=${HCILAB_DEBIAN_KEYRING:-/usr/share/keyrings/debian-archive-keyring.gpg}
  [[ ${features[*]} != *zfs* ]] || minutes=15
  [[ -r $keyring ]] || die "$keyring is missing: run scripts/install-system, or set HCILAB_DEBIAN_KEYRING"
  choose_root
  # The namespace's root cannot read a private home directory.
  shared=$(mktemp -d --tmpdir=/var/tmp hcilab-bootstrap.XXXXXX)
  trap 'rm -rf "$shared"' EXIT
  chmod 755 "$shared"
  install -m 644 "$keyring" "$shared/debian.gpg"
  install -m 644 "$repo"/packer/{base/dpkg.cfg,guest/files/etc/postgresql-common/createcluster.d/hcilab.conf} "$shared"

  say "installing Debian 13 and the image's packages (about $minutes minutes, once)"
  install_debian "$shared" >"$1/root.tar" 2>"$1/bootstrap.log" && return
  tail -n 30 "$1/bootstrap.log" >&2
  if grep -q -e NO_PUBKEY -e 'Missing key' "$1/bootstrap.log"; then
    say "$keyring lacks Debian 13's keys: update debian-archive-keyring, or name a newer keyring in HCILAB_DEBIAN_KEYRING"
  fi
  die "Debian could not be installed; the whole output is in $1/bootstrap.log"
}

# assemble ROOT_LAYER GUEST_PARENT FOLDER leaves disk.raw in FOLDER.
assemble() {
  tar --create -C "$1" root.tar -C "$repo/packer" base -C "$2" guest |
    (cd / && "${enter[@]}" bash -c "$(<"$repo/packer/base/make-disk.sh")") | tar --extract --no-same-owner -C "$3"
}

# make_disk GUEST_PARENT FOLDER runs GUEST_PARENT/guest/configure.sh in Debian, and leaves base.qcow2.
make_disk() {
  local root
  choose_root
  root=$(layer "root-$(root_key)" bootstrap)
  say "making the base disk (about 20 seconds, once)"
  logged "$2/disk.log" assemble "$root" "$1" "$2"
  qemu-img convert -f raw -O qcow2 "$2/disk.raw" "$2/base.qcow2"
  rm "$2/disk.raw"
}

root_key() {
  {
    base_packages
    cat "$repo/packer/base/dpkg.cfg"
    declare -f install_debian
    echo "${HCILAB_DEBIAN_MIRROR:-}"
  } | digest
}

# debian_key names the default base disk by all that goes into it.
debian_key() {
  {
    root_key
    folder_digest "$repo/packer/base"
    "$repo/packer/guest/settings-digest.sh"
  } | digest
}

# import_disk SOURCE CHECKSUM FOLDER checks the user's base and converts it to qcow2.
import_disk() {
  local file=$1 info format
  if [[ $1 == *://* ]]; then
    need curl
    say "downloading the base image"
    file=$3/download
    curl --fail --silent --show-error --location --retry 2 --output "$file" "$1" || refuse "the base image could not be downloaded"
  fi
  verify "$file" "$2" --base-checksum
  info=$(qemu-img info --output=json "$file") || refuse "--base: QEMU cannot read this disk"
  format=$(jq -r .format <<<"$info")
  [[ $format == qcow2 || $format == vmdk ]] ||
    refuse "--base is neither qcow2 nor vmdk. Unpack an OVA or an archive first; convert a raw disk with qemu-img"
  jq -e --arg file "$file" '."backing-filename" == null and
    (."format-specific".data | ."data-file" == null and all(.extents[]?; .filename == $file))' <<<"$info" >/dev/null ||
    refuse "--base refers to other files, which its checksum does not cover. Make it one file with: qemu-img convert -O qcow2"
  qemu-img convert -f "$format" -O qcow2 "$file" "$3/base.qcow2"
  rm -f "$3/download"
  (($(disk_mib "$3/base.qcow2") >= 8192)) || qemu-img resize -q "$3/base.qcow2" 8G
}
