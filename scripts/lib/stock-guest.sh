#!/usr/bin/env bash
# What scripts/bench-boot applies in place of the image's settings: only what the
# agent needs in order to start. cloud-init, systemd and udev stay as Debian ships them.
set -euo pipefail
cd "$(dirname "$0")"

install -m 755 hcilab-agent /usr/local/bin/
install -m 644 hcilab-agent.service /etc/systemd/system/
systemctl --root=/ enable systemd-networkd.service
echo 'GRUB_CMDLINE_LINUX="ro console=ttyS0,115200 quiet no_timer_check"' >/etc/default/grub.d/50-console.cfg
# So that it probes no metadata address.
echo 'datasource_list: [NoCloud, None]' >/etc/cloud/cloud.cfg.d/50-datasource.cfg
