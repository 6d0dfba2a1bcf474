#!/usr/bin/env bash
# Runs in a guest, and writes what it finds to the console as "fact NAME VALUE".
fact() { echo "fact $1 $(xargs -d '\n')" >/dev/ttyS0; }

systemctl is-system-running --wait >/dev/null
hostname | fact hostname
fact machine-id </etc/machine-id
fact cmdline </proc/cmdline
cloud-id | fact datasource
cloud-init status --format json | jq -c .errors | fact errors
ip -4 -o address show scope global | awk '{ print $2 "=" $4 }' | fact addresses
ip -4 route show default | fact route
systemctl list-units --plain --no-legend --type=service --state=running | cut -d' ' -f1 | fact services
systemctl list-units --plain --no-legend --type=timer --state=active | fact timers
systemctl list-units --plain --no-legend --failed | cut -d' ' -f1 | fact failed
ss -Hltn | awk '$4 !~ /^127\./ { print $4 }' | fact listening
pgrep -l lazyinit | fact lazyinit
find /etc/ssh -name 'ssh_host_*_key' | fact host-keys
df --output=avail -BG / | tail -n 1 | tr -dc 0-9 | fact free-gib
journalctl --boot --output=cat --unit=hcilab-agent _PID=1 | grep -c ^Started | fact agent-starts
if [[ -e /root/more.sh ]]; then bash /root/more.sh 2>&1 | fact more; fi
echo yes | fact "done"
