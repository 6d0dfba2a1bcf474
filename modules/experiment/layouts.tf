# What stands on each role's disks in each case: RAID and a filesystem.

locals {
  layout_keys = ["filesystem", "mount_options", "raid"]

  # From the document, since a sweep value takes the place of a param of the same name.
  layout_tokens = {
    for name, _ in local.groups : name => regexall(local.token, jsonencode({
      for role, spec in lookup(local.document.groups[name], "disks", {}) :
      role => { for key in local.layout_keys : key => spec[key] if can(spec[key]) }
    }))
  }
  case_layout_texts = [
    for step in local.case_steps : {
      for group in step.groups : group => join("", [for t in local.layout_tokens[group] : lookup(step.point.json, t, t)])
      if can(local.groups[group])
    }
  ]

  # Each different set of a group's layouts, by its JSON. Raw disks have no entry, and no mount options.
  layout_sets = {
    for text, _ in { for text in flatten([for texts in local.case_layout_texts : values(texts)]) : text => true... } : text => {
      for role, layout in jsondecode(text) : role => {
        for key, value in layout : key => value
        if value != "none" && value != "" && (key != "mount_options" || lookup(layout, "filesystem", "none") != "none")
      } if lookup(layout, "filesystem", "none") != "none" || lookup(layout, "raid", "none") != "none"
    }
  }
  case_layouts = [
    for texts in local.case_layout_texts : { for group, text in texts : group => local.layout_sets[text] if length(local.layout_sets[text]) > 0 }
  ]

  # How many volumes a workload sees in each role: RAID makes one of them all.
  case_volumes = [
    for n, texts in local.case_layout_texts : {
      for group, _ in texts : group => {
        for role, spec in local.roles[group] : role => can(local.case_layouts[n][group][role].raid) ? 1 : spec.count
      }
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
  arrays = flatten([
    for layouts in local.case_layouts : [
      for group, roles in layouts : [
        for role, layout in roles : {
          at         = "${local.roles[group][role].at}.raid"
          disks      = local.roles[group][role].count
          raid       = layout.raid
          filesystem = lookup(layout, "filesystem", "none")
          needs      = local.raid_rules[layout.raid]
        } if can(layout.raid)
      ]
    ]
  ])

  xfs_volumes = flatten([
    for layouts in local.case_layouts : [
      for group, roles in layouts : [
        for role, layout in roles : {
          at = local.roles[group][role].at
          # The most that it can hold: redundancy takes some of a RAID's.
          mib = ceil(local.roles[group][role].bytes / local.size_step) * var.scsi.size_step_mib * (can(layout.raid) ? local.roles[group][role].count : 1)
        } if lookup(layout, "filesystem", "none") == "xfs"
      ]
    ]
  ])

  layout_errors = flatten([
    [for v in local.xfs_volumes : { at = v.at, say = "XFS needs a volume of at least 300 MiB, and this has ${v.mib}. Enlarge it, or use ext4." } if v.mib > 0 && v.mib < 300],
    [
      for name, group in local.group_specs : [
        for role, spec in group.disks :
        { at = "${local.roles[name][role].at}.mount_options", say = "there is nothing to mount. Add `filesystem`, or remove this key." }
        if can(spec.mount_options) && !can(spec.filesystem)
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
