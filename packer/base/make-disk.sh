#!/usr/bin/env bash
# Turns a root file system into a disk that boots by BIOS, with no mount and no
# loop device. It runs as root, usually of a user namespace that cannot see the
# caller's files. So standard input is a tar of root.tar, base/ and guest/, and
# standard output is a sparse tar of disk.raw.
set -euo pipefail
export LC_ALL=C PATH=/usr/sbin:/usr/bin:/sbin:/bin
umask 022
exec 3>&1 >&2

disk_mib=8192
work=$(mktemp -d --tmpdir=/var/tmp hcilab-disk.XXXXXX)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset TMPDIR
mkdir -p input root
tar -x --no-same-owner -C input
tar -x --numeric-owner --xattrs --xattrs-include='*' --exclude='./dev/*' -f input/root.tar -C root
rm input/root.tar
mv input root/input
touch root/dev/null

uuid=$(</proc/sys/kernel/random/uuid)
echo "UUID=$uuid / ext4 noatime 0 0" >root/etc/fstab
echo hcilab >root/etc/hostname
install -D -m 644 root/input/base/tiny-initramfs.conf root/etc/tiny-initramfs/tiny-initramfs.conf
chroot root bash /input/guest/configure.sh

kernel=$(basename root/boot/vmlinuz-*)
kernel=${kernel#vmlinuz-}
chroot root mktirfs -o "/boot/initrd.img-$kernel" "$kernel"
# Do now what systemd would otherwise do on the first boot.
chroot root sh -c 'ldconfig && journalctl --update-catalog && touch /etc/.updated /var/.updated'

# update-grub needs a real disk. This is what it would write, and it works later in the guest.
# shellcheck disable=SC2016 # for the inner shell
arguments=$(chroot root sh -c 'for file in /etc/default/grub.d/*.cfg; do . "$file"; done; echo "$GRUB_CMDLINE_LINUX"')
mkdir -p root/boot/grub
cp -R root/usr/lib/grub/i386-pc root/boot/grub/
cat >root/boot/grub/grub.cfg <<GRUB
linux /boot/vmlinuz-$kernel root=UUID=$uuid $arguments
initrd /boot/initrd.img-$kernel
boot
GRUB
chroot root grub-mkimage --format i386-pc --prefix '(,msdos1)/boot/grub' --output /input/core.img \
  biosdisk part_msdos ext2 linux normal boot

# GRUB's first stage looks for the second at sector 1, so nothing needs patching.
truncate --size "${disk_mib}M" disk.raw
echo 'start=2048, type=83, bootable' | sfdisk --quiet disk.raw
dd if=root/usr/lib/grub/i386-pc/boot.img of=disk.raw bs=440 count=1 conv=notrunc status=none
dd if=root/input/core.img of=disk.raw bs=512 seek=1 conv=notrunc status=none
rm -rf root/input root/dev/null
# Inode tables are written now, or the kernel would write them during a measurement.
mke2fs -q -t ext4 -U "$uuid" -L hcilab -m 1 -i 65536 -d root \
  -E offset=1048576,nodiscard,lazy_itable_init=0,lazy_journal_init=0 disk.raw "$((disk_mib - 1))M"
tar --create --sparse disk.raw >&3
