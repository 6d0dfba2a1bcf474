# Whether the fleet fits. Thin disks take no space until the run fills them, and a full datastore stops other people's VMs too.

locals {
  gib = pow(1024, 3)

  # vSAN reports its free space before replication, and the provider can read neither a datastore's type nor a policy's rules.
  copies = { for class in local.classes_in_use : class => lookup(var.storage_copies, class, 2) }

  # The share of the free space that a fleet may take. The rest is for rebuilds, snapshots and other VMs' growth.
  usable_share = 0.9

  # Memory that is not reserved has a swap file beside the boot disk.
  home_bytes = sum([
    for vm in local.vms : (var.linked_clones ? 0 : local.boot_disk.size * local.gib) + (var.reserve_memory ? 0 : vm.memory_mib * 1024 * 1024)
  ])
  disk_bytes  = { for disk in flatten(values(local.vms)[*].disks) : coalesce(disk.storage, "default") => disk.size_bytes... }
  class_bytes = { for class, copies in local.copies : class => copies * sum(concat([class == "default" ? local.home_bytes : 0], lookup(local.disk_bytes, class, []))) }

  # By class, for its datastore and all the classes that share it.
  needed_bytes     = { for class, id in local.datastore_ids : class => sum([for other, bytes in local.class_bytes : bytes if local.datastore_ids[other] == id]) }
  least_free_bytes = { for class, bytes in local.needed_bytes : class => bytes / local.usable_share }

  # Each is a format for the GiB that are free.
  no_space = {
    for class, bytes in local.needed_bytes : class => format(
      "The fleet does not fit on the datastore of the storage class \"%s\": its full disks take %.0f GiB there with their copies, and it may take %.0f%%%% of the %%.0f GiB that are free.",
      class, bytes / local.gib, local.usable_share * 100,
    )
  }
  space_advice = "Use fewer or smaller disks, or free some space and run `terraform destroy` before the next apply. Each byte counts twice unless storage_copies says otherwise, such as { default = 1 } for VMFS or NFS."

  # A plan cannot tell how much the fleet that it replaces will give back, so it goes by the better of now and before.
  free_bytes        = { for class, datastore in data.vsphere_datastore.this : class => tonumber(datastore.stats.free) }
  likely_free_bytes = { for class, free in local.free_bytes : class => max(free, terraform_data.free_at_first[class].input) }
}

resource "terraform_data" "free_at_first" {
  for_each = data.vsphere_datastore.this

  input            = local.free_bytes[each.key]
  triggers_replace = each.value.id

  lifecycle {
    ignore_changes = [input]
  }
}

# For a new fleet this is read during apply, when the old one has gone.
data "vsphere_datastore" "emptied" {
  for_each = data.vsphere_datastore.this

  name          = each.value.name
  datacenter_id = data.vsphere_datacenter.this.id

  # The provider does not declare stats as computed, so a plan would take them for null unless they are unknown here.
  stats = terraform_data.fleet.id == "" ? {} : null
}

# Keeps the free space from just before the VMs were made, so that a fleet's own data never counts against it.
resource "terraform_data" "space" {
  input            = { for class, datastore in data.vsphere_datastore.emptied : class => tonumber(datastore.stats.free) if terraform_data.fleet.input != null }
  triggers_replace = terraform_data.fleet.id

  lifecycle {
    ignore_changes = [input]

    postcondition {
      condition     = alltrue([for class, free in self.input : free >= local.least_free_bytes[class]])
      error_message = join("\n", concat([for class, free in self.input : format(local.no_space[class], free / local.gib) if free < local.least_free_bytes[class]], [local.space_advice]))
    }
  }
}
