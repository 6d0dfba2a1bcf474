#!/usr/bin/env bash
# Leaves the system as an appliance might come: stock cloud-init, timers and
# servers, a user with a password, host keys, a machine-id, and a package missing.
set -euo pipefail

useradd --create-home --password not-a-real-hash vendor
usermod --password not-a-real-hash root
echo 0123456789abcdef0123456789abcdef >/etc/machine-id
echo 'GRUB_CMDLINE_LINUX="console=ttyS0 quiet no_timer_check"' >/etc/default/grub.d/50-cloud.cfg
echo 'datasource_list: [NoCloud, None]' >/etc/cloud/cloud.cfg.d/50-cloud.cfg
systemctl --root=/ enable systemd-networkd.service

# jq moves to an archive on the disk, so that apt has work to do with no network.
mkdir -p /srv/archive /tmp/jq/DEBIAN
cp --parents /usr/bin/jq /tmp/jq
dpkg --status jq | grep -v ^Status: >/tmp/jq/DEBIAN/control
cd /srv/archive
dpkg-deb --build /tmp/jq jq.deb
{
  dpkg-deb --field jq.deb
  echo "Filename: ./jq.deb"
  echo "Size: $(stat --format %s jq.deb)"
  echo "SHA256: $(sha256sum jq.deb | cut -d' ' -f1)"
} >Packages
echo 'deb [trusted=yes] file:/srv/archive ./' >/etc/apt/sources.list
dpkg --purge jq
