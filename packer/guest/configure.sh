#!/usr/bin/env bash
# Puts the image's settings in place. It needs no running system, so the default
# base has it applied natively, before its first boot.
set -euo pipefail
cd "$(dirname "$0")"

cp -R --no-preserve=mode files/. /

for unit in postgresql.service prometheus-node-exporter.service prometheus-postgres-exporter.service ssh.socket \
  openipmi.service zfs.target; do
  [[ ! -e /lib/systemd/system/$unit ]] || systemctl --root=/ --quiet disable "$unit"
done
systemctl --root=/ --quiet enable hcilab-agent.service ssh.service systemd-networkd.service
systemctl --root=/ --quiet set-default multi-user.target

{
  grep -v -e '^#' -e '^$' masked.txt
  find /lib/systemd/system /etc/systemd/system -maxdepth 1 -name '*.timer' -printf '%f\n'
} | while read -r unit; do
  ln -sf /dev/null "/etc/systemd/system/$unit"
done

# Generators run one after another before anything else starts.
mkdir -p /etc/systemd/system-generators
for generator in cloud-init postgresql systemd-{getty,gpt-auto,hibernate-resume,rc-local,run,ssh,system-update,sysv,tpm2}; do
  ln -sf /dev/null "/etc/systemd/system-generators/$generator-generator"
done
# So cloud-init always runs. Its generator's check can miss a slow CD drive, and would then turn it off.
systemctl --root=/ --quiet add-wants multi-user.target cloud-init.target

# Files that nothing here reads. One would bar logins until systemd-user-sessions had run.
mkdir -p /etc/tmpfiles.d
for name in credstore journal-nocow provision systemd-nologin systemd-pstore x11; do
  ln -sf /dev/null "/etc/tmpfiles.d/$name.conf"
done

mkdir -p /etc/hcilab
bash settings-digest.sh >/etc/hcilab/settings.sha256
