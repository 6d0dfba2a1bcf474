# Sizes each group's disks and gives them SCSI addresses.

locals {
  # Every free address, in the order in which they are dealt. The boot disk is bus 0, target 0.
  free_targets = [
    for bus in range(var.scsi.controllers) : [
      for target in range(var.scsi.max_target + 1) : target
      if !contains(var.scsi.reserved_targets, target) && bus + target > 0
    ]
  ]
  addresses = flatten([
    for turn in range(var.scsi.max_target + 1) : [
      for bus, targets in local.free_targets : { bus = bus, target = targets[turn] } if turn < length(targets)
    ]
  ])

  size_step = var.scsi.size_step_mib * local.mib

  roles = {
    for name, group in local.group_specs : name => {
      for role, spec in group.disks : role => {
        at      = "groups.${name}.disks.${role}"
        count   = tonumber(lookup(spec, "count", 1))
        sizes   = [for key in ["size", "total_size"] : key if can(spec[key])]
        bytes   = try(local.bytes[spec.size], local.bytes[spec.total_size] / lookup(spec, "count", 1), 0)
        storage = try(spec.storage, tostring(null))
      }
    }
  }
  all_roles   = flatten([for roles in local.roles : values(roles)])
  disk_counts = { for name, roles in local.roles : name => sum(concat([0], [for role in roles : role.count])) }

  stated_controllers = {
    for name, group in local.group_specs : name => distinct([for spec in group.disks : spec.controller if can(spec.controller)])
  }
  controllers = { for name, stated in local.stated_controllers : name => try(stated[0], "paravirtual") }

  required_features = concat(
    [
      for feature in local.document.requires :
      { at = "requires", feature = join("", [for t in regexall(local.token, feature) : lookup(local.param_tokens, t, t)]) } if local.values_ok
    ],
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
        say = "this platform makes disks in steps of ${var.scsi.size_step_mib}MiB. Write ${ceil(role.bytes / local.size_step) * var.scsi.size_step_mib}MiB, or use `total_size`, which is rounded up."
      } if role.sizes == ["size"] && ceil(role.bytes / local.mib) % var.scsi.size_step_mib != 0
    ],
    [
      for name, count in local.disk_counts :
      { at = "groups.${name}.disks", say = "${count} disks do not fit: a VM on this platform takes ${min(1024, length(local.addresses))}. Use fewer, larger disks." }
      if count > min(1024, length(local.addresses))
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
          for variable in local.variable_names :
          { at = role.at, say = "in a job file $${${variable}} would mean both these disks and a param or sweep value. Rename one." }
          if can(regex("^${name}(_[0-9]+)?$", variable))
        ]
      ]
    ]),
  )
  variable_names = toset(concat(keys(local.params), flatten([for points in local.phase_points : keys(points[0])])))

  group_disks = {
    for name, roles in local.roles : name => [
      for n, disk in flatten([for role, spec in roles : [for i in range(spec.count) : { role = role, index = i }]]) : {
        role       = disk.role
        index      = disk.index
        size_bytes = ceil(roles[disk.role].bytes / local.size_step) * local.size_step
        bus        = local.addresses[n].bus
        target     = local.addresses[n].target
        controller = local.controllers[name]
        storage    = roles[disk.role].storage
      }
    ] if local.fleet_ok
  }
}
