#cloud-config
# For the build's one boot. A cloud image would otherwise add its default user and host keys.
users: []
ssh_genkeytypes: [ed25519]
runcmd:
  - mkdir -p /run/hcilab-build
  - mount -o ro -L cidata /run/hcilab-build
  - bash /run/hcilab-build/guest/run.sh || poweroff -f
