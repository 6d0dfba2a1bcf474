# What stands on each role's disks in each case: RAID and a filesystem.

locals {
  # How many volumes a workload sees in each role: RAID makes one of them all.
  case_volumes = [
    for c in local.cases : {
      for group, roles in c.layouts : group => { for role, layout in roles : role => layout.raid == "none" ? var.roles[group][role].count : 1 }
    }
  ]

  raid_rules = {
    raid0        = { disks = 2, filesystem = null }
    raid1        = { disks = 2, filesystem = null }
    raid5        = { disks = 3, filesystem = null }
    raid6        = { disks = 4, filesystem = null }
    raid10       = { disks = 2, filesystem = null }
    btrfs-raid0  = { disks = 2, filesystem = "btrfs" }
    btrfs-raid1  = { disks = 2, filesystem = "btrfs" }
    btrfs-raid10 = { disks = 2, filesystem = "btrfs" }
    mirror       = { disks = 2, filesystem = "zfs" }
    raidz        = { disks = 2, filesystem = "zfs" }
    raidz2       = { disks = 3, filesystem = "zfs" }
  }

  layouts = flatten([
    for c in local.placed_cases : [
      for group, roles in c.layouts : [
        for role, layout in roles : merge(layout, var.roles[group][role]) if layout.raid != "none" || layout.filesystem != "none"
      ]
    ]
  ])
  arrays = [
    for l in local.layouts : { at = "${l.at}.raid", disks = l.count, raid = l.raid, filesystem = l.filesystem, needs = local.raid_rules[l.raid] }
    if l.raid != "none"
  ]
  # The most that each can hold: redundancy takes some of a RAID's.
  xfs_volumes = [for l in local.layouts : { at = l.at, mib = l.mib * (l.raid == "none" ? 1 : l.count) } if l.filesystem == "xfs"]

  layout_errors = flatten([
    [for v in local.xfs_volumes : { at = v.at, say = "XFS needs a volume of at least 300 MiB, and this has ${v.mib}. Enlarge it, or use ext4." } if v.mib > 0 && v.mib < 300],
    [
      for roles in var.roles : [
        for role in roles : { at = "${role.at}.mount_options", say = "there is nothing to mount. Add `filesystem`, or remove this key." }
        if contains(role.keys, "mount_options") && !contains(role.keys, "filesystem")
      ]
    ],
    [
      for a in local.arrays : { at = a.at, say = "${a.raid} needs at least ${a.needs.disks} disks, and the role has ${a.disks}. Raise `count`." }
      if a.disks < a.needs.disks
    ],
    [
      for a in local.arrays : { at = a.at, say = "mirror joins disks in pairs, and the role has ${a.disks}. Make `count` even." }
      if a.raid == "mirror" && a.disks > 2 && a.disks % 2 == 1
    ],
    [
      for a in local.arrays : { at = a.at, say = "${a.raid} needs `filesystem: ${a.needs.filesystem}`, not ${a.filesystem}. Change one of the two." }
      if a.needs.filesystem != null && a.needs.filesystem != a.filesystem
    ],
  ])
}
