locals {
  storage = { for class, folder in var.storage : class => abspath(pathexpand(folder)) }
  pools = {
    for class, pool in var.rbd_pools : class => merge(pool, { conf = abspath(pathexpand(pool.conf)), keyring = abspath(pathexpand(pool.keyring)) })
  }
  disks = { storage = local.storage, pools = local.pools, ceph = var.cluster == null ? null : var.ceph }

  missing_files = [for path in flatten([for pool in local.pools : [pool.conf, pool.keyring]]) : path if !try(fileexists(path), false)]
  unmapped_classes = setsubtract(
    [for disk in flatten([for vm in module.experiment.vms : vm.disks]) : disk.storage if disk.storage != null],
    concat(["default"], keys(var.storage), keys(var.rbd_pools)),
  )

  # For the report.
  storage_settings = merge(
    { for class, folder in local.storage : "storage.${class}" => folder },
    { for class, pool in local.pools : "storage.${class}" => "rbd:${pool.pool}" },
    [for kind in var.cluster[*] : merge({ cluster = kind, "ceph.copies" = var.ceph.copies }, { for key, value in var.ceph.options : "ceph.${key}" => value })]...
  )
}
