#!/usr/bin/env bash
# Turns the booted base into the golden image. Every base takes this path; the
# default one already has the packages and the settings, and so skips those steps.
set -euo pipefail
cd "$(dirname "$0")"
export DEBIAN_FRONTEND=noninteractive LC_ALL=C

# Packer puts the agent, the vdbench zip and build.json beside this folder.
payload=..
read -ra features < <(grep . "$payload/features" || echo)

step() { echo "step: $*"; }
wants() { [[ " ${features[*]} " == *" $1 "* ]]; }

wanted_packages() {
  grep -v '^#' packages.txt
  if wants vdbench; then grep -v '^#' packages-vdbench.txt; fi
  # Ubuntu's kernel comes with ZFS.
  if wants zfs && grep -qx ID=ubuntu /etc/os-release; then
    echo zfsutils-linux
  elif wants zfs; then
    grep -v '^#' packages-zfs.txt
  fi
}

installed_packages() {
  # shellcheck disable=SC2016 # dpkg's own syntax
  dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Version}\n' | sed -n 's/^installed //p'
}

install_packages() {
  local missing
  mapfile -t missing < <(comm -23 <(wanted_packages | sort) <(installed_packages | cut -d' ' -f1 | sort))
  [[ ${#missing[@]} -gt 0 ]] || return 0
  step "installing ${missing[*]}"
  install -D -m 644 {files,}/etc/postgresql-common/createcluster.d/hcilab.conf
  apt-get -o DPkg::Lock::Timeout=600 update
  apt-get -o DPkg::Lock::Timeout=600 install --yes --no-install-recommends "${missing[@]}"
  apt-get clean
}

apply_settings() {
  bash settings-digest.sh | cmp -s - /etc/hcilab/settings.sha256 && return
  step "applying the settings"
  bash configure.sh
  update-grub
}

install_vdbench() {
  local unpacked launcher
  step "installing vdbench"
  unpacked=$(mktemp -d)
  unzip -q "$payload/vdbench.zip" -d "$unpacked"
  launcher=$(find "$unpacked" -maxdepth 2 -type f -name vdbench -print -quit)
  if [[ -z $launcher || ! -e $launcher.jar ]]; then
    echo "error: the zip holds no vdbench and vdbench.jar; give the zip as Oracle ships it"
    return 1
  fi
  rm -rf /opt/vdbench
  mv "${launcher%/*}" /opt/vdbench
  chmod -R u=rwX,go=rX /opt/vdbench
  chmod 755 /opt/vdbench/vdbench
  java -version
}

write_manifest() {
  installed_packages | jq --raw-input --null-input --slurpfile build "$payload/build.json" \
    '$build[0] + {packages: ([inputs | split(" ") | {key: .[0], value: .[1]}] | from_entries)}' \
    >/etc/hcilab/manifest.json
}

install_packages
apply_settings
if wants vdbench; then install_vdbench; fi
if wants zfs; then modprobe zfs; fi

step "installing the agent"
install -m 755 "$payload/hcilab-agent" /usr/local/bin/hcilab-agent
write_manifest

step "sealing"
bash seal.sh
bash assert-sealed.sh
