# Sizes each group's disks and gives them SCSI addresses.

locals {
  # Every free address, in the order in which they are dealt. The boot disk is bus 0, target 0.
  free_targets = [
    for bus in range(var.scsi.controllers) : [
      for target in range(bus == 0 ? 1 : 0, var.scsi.max_target + 1) : target if !contains(var.scsi.reserved_targets, target)
    ]
  ]
  target_counts = [for targets in local.free_targets : length(targets)]
  addresses = flatten([
    for turn in range(max(local.target_counts...)) : [
      for bus, count in local.target_counts : { bus = bus, target = local.free_targets[bus][turn] } if turn < count
    ]
  ])
  most_disks = min(1024, length(local.addresses))

  size_step = var.scsi.size_step_mib * local.mib

  roles = {
    for name, group in local.group_specs : name => {
      for role, spec in group.roles : role => merge(spec, {
        sizes = [for key in ["size", "total_size"] : key if contains(spec.keys, key)]
        mib   = ceil(spec.bytes / local.size_step) * var.scsi.size_step_mib
      })
    }
  }
  all_roles   = flatten([for roles in local.roles : values(roles)])
  disk_counts = { for name, roles in local.roles : name => sum(concat([0], [for role in roles : role.count])) }

  stated_controllers = { for name, roles in local.roles : name => distinct(compact([for role in roles : role.controller])) }
  controllers        = { for name, stated in local.stated_controllers : name => concat(stated, ["paravirtual"])[0] }

  required_features = concat(
    [for feature in var.hardware.requires : { at = "requires", feature = feature }],
    [for name, controller in local.controllers : { at = "groups.${name}.disks", feature = "lsi-controller" } if controller == "lsi"],
  )

  disk_errors = concat(
    [for role in local.all_roles : { at = role.at, say = "needs either `size` or `total_size`. Give exactly one." } if length(role.sizes) != 1],
    [
      for role in local.all_roles :
      { at = "${role.at}.${role.sizes[0]}", say = "makes each disk ${floor(role.bytes)} bytes. A disk must be from 1MiB to 1024TiB." }
      if length(role.sizes) == 1 && (role.bytes < local.mib || role.bytes > pow(1024, 5))
    ],
    [
      for role in local.all_roles : {
        at  = "${role.at}.size"
        say = "this platform makes disks in steps of ${var.scsi.size_step_mib}MiB. Write ${role.mib}MiB, or use `total_size`, which is rounded up."
      } if role.sizes == ["size"] && ceil(role.bytes / local.mib) % var.scsi.size_step_mib != 0
    ],
    [
      for name, count in local.disk_counts :
      { at = "groups.${name}.disks", say = "${count} disks do not fit: a VM on this platform takes ${local.most_disks}. Use fewer, larger disks." }
      if count > local.most_disks
    ],
    [
      for name, count in local.disk_counts : {
        at  = "groups.${name}.disks"
        say = "an LSI controller here takes ${var.scsi.lsi_ports} disks, the boot disk among them. Set scsi_controllers = ${ceil((count + 1) / var.scsi.lsi_ports)}, or use fewer disks."
      } if local.controllers[name] == "lsi" && count <= local.most_disks && count + 1 > var.scsi.lsi_ports * var.scsi.controllers
    ],
    [
      for name, stated in local.stated_controllers :
      { at = "groups.${name}.disks", say = "its roles differ in `controller`, but a VM has one kind. Use a group for each kind." } if length(stated) > 1
    ],
    [
      for r in local.required_features :
      { at = r.at, say = "the platform \"${var.platform.name}\" lacks ${r.feature}. Run this blueprint on a platform that has it." }
      if !contains(var.platform.features, r.feature)
    ],
    flatten([
      for roles in local.roles : [
        for name, role in roles : [
          for variable in var.hardware.variable_names :
          { at = role.at, say = "in a job file $${${variable}} would mean both these disks and a param or sweep value. Rename one." }
          if replace(variable, "/_[0-9]+$/", "") == name
        ]
      ]
    ]),
  )

  group_disks = {
    for name, roles in local.roles : name => [
      for n, disk in flatten([for role, spec in roles : [for i in range(spec.count) : { role = role, index = i }]]) : {
        role       = disk.role
        index      = disk.index
        size_bytes = roles[disk.role].mib * local.mib
        bus        = local.addresses[n].bus
        target     = local.addresses[n].target
        controller = local.controllers[name]
        storage    = roles[disk.role].storage
      }
    ] if local.fleet_ok
  }
}
