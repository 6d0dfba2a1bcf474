#!/usr/bin/env bash
# Erases whatever would make two clones the same machine, or let anyone in.
set -euo pipefail

# shellcheck disable=SC2016 # an awk program
awk -F: '$3 >= 1000 && $3 < 60000 { print $1 }' /etc/passwd | while read -r user; do
  userdel --force --remove "$user"
done
sed -i -E 's/^([^:]+):[^:]*:/\1:*:/' /etc/shadow

if mountpoint -q /etc/machine-id; then umount /etc/machine-id; fi
# Empty, not absent: systemd then makes a new id without treating the boot as an installation.
: >/etc/machine-id

rm -rf /etc/ssh/ssh_host_* /etc/ssl/private/ssl-cert-snakeoil.key /etc/ssl/certs/ssl-cert-snakeoil.pem \
  /etc/shadow- /etc/gshadow- /var/backups/* /etc/sudoers.d/90-cloud-init-users /root/.ssh /root/.bash_history \
  /var/lib/dbus/machine-id /var/lib/systemd/{random-seed,credential.secret} /var/lib/dkms/mok.* \
  /var/lib/cloud/* /var/lib/dhcp/* /var/lib/dhcpcd/* /var/lib/hcilab \
  /etc/netplan/*.yaml /etc/systemd/network/10-cloud-init-* /etc/network/interfaces.d/50-cloud-init* \
  /etc/udev/rules.d/70-persistent-net.rules \
  /var/lib/apt/lists/* /var/log/journal /tmp/* /var/tmp/*
find /var/log -type f -delete
