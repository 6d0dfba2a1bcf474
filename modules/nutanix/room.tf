# Whether the fleet fits beside what the cluster already holds.
#
# This experiment's present fleet is not in its own way: it is either kept or destroyed first. But
# a plan cannot tell it from another experiment's with the same name_prefix. So the room is reckoned
# twice: for the plan without all of those, and before any VM is made, with those that still stand.

locals {
  # A cluster that is nearly full stops all writes, and statistics lag.
  spare_share = 0.1

  on_cluster = "cluster/extId eq '${local.cluster.ext_id}'"
}

data "nutanix_virtual_machines_v2" "page" {
  count = local.older ? 0 : floor(local.cluster.vm_count / local.page_size) + 1

  filter   = local.on_cluster
  select   = "extId,name,powerState,memorySizeBytes,host/extId,disks"
  order_by = "name"
  limit    = local.page_size
  page     = count.index
}

locals {
  residents = [
    for vm in flatten([data.nutanix_virtual_machines_v2.page[*].vms, local.older_cluster.vms]) : {
      fleet  = join("", flatten(regexall("^(${var.name_prefix}-[0-9a-f]{8})-", vm.name)))
      host   = vm.power_state == "OFF" ? "" : join("", vm.host[*].ext_id)
      memory = vm.memory_size_bytes
      disks = [
        for disk in flatten(vm.disks[*].backing_info[*].vm_disk) :
        { container = join("", disk.storage_container[*].ext_id), bytes = disk.disk_size_bytes }
      ]
    }
  ]
  namesakes = toset(compact(local.residents[*].fleet))
}

data "nutanix_virtual_machines_v2" "standing" {
  for_each = toset([for fleet in local.namesakes : fleet if !local.older])

  filter = "${local.on_cluster} and startswith(name, '${each.key}-')"
  select = "extId,name"
  limit  = 1

  # By then a fleet that is replaced has gone.
  depends_on = [terraform_data.fleet]
}

data "nutanix_storage_container_stats_info_v2" "used" {
  for_each = { for name, c in local.used_containers : name => c if !local.older }

  ext_id            = each.value.container_ext_id
  start_time        = timeadd(plantimestamp(), "-1h")
  end_time          = plantimestamp()
  sampling_interval = 300
  stat_type         = "AVG"
}

locals {
  used_containers = { for name, same in { for class, c in local.containers : c.name => c... if contains(local.classes, class) } : name => same[0] }

  data_bytes = {
    for disk in flatten([for vm in module.experiment.vms : vm.disks]) :
    lookup(var.storage, coalesce(disk.storage, "default"), "") => disk.size_bytes...
  }

  # Each series by time, without -1, which is no value. The provider leaves all null if Prism's answer names no container.
  series = {
    for name, stats in merge(data.nutanix_storage_container_stats_info_v2.used, local.older_used) : name => {
      for kind, samples in { free = stats.storage_free_bytes, all = stats.storage_capacity_bytes, own = stats.storage_actual_physical_usage_bytes } :
      kind => { for sample in(samples == null ? [] : samples) : sample.timestamp => sample.value... if sample.value >= 0 }
    }
  }
  # Newest first.
  usage = { for name, kinds in local.series : name => { for kind, by_time in kinds : kind => reverse(flatten(values(by_time))) } }

  # In physical bytes. A container that has no statistics yet is taken for empty.
  space = {
    for name, c in local.used_containers : name => {
      id     = c.container_ext_id
      copies = c.replication_factor
      need   = c.replication_factor * sum(local.data_bytes[name])
      free   = c.max_capacity_bytes * (try(local.usage[name].free[0] / max(1, local.usage[name].all[0]), 1) - local.spare_share)
      used   = try(local.usage[name].own[0], c.max_capacity_bytes)
    } if c.max_capacity_bytes > 0
  }

  # Overcommitted memory has no fixed limit.
  memory = {
    for node, needs in module.experiment.footprint.nodes : node => {
      id     = local.hosts[node].ext_id
      memory = local.hosts[node].memory_size_bytes - (local.hosts[node].host_type == "COMPUTE_ONLY" ? 0 : var.cvm_memory_gib * 1024 * local.mib)
      need   = needs.memory_mib * local.mib
    } if var.reserve_memory && try(local.hosts[node].memory_size_bytes > 0, false)
  }
}

module "room_for_plan" {
  source = "./room"

  hosts      = local.memory
  containers = local.space
  residents  = local.residents
  yielding   = local.namesakes
}

module "room_for_apply" {
  source = "./room"

  hosts      = local.memory
  containers = local.space
  residents  = local.residents
  yielding   = [for fleet, found in merge(data.nutanix_virtual_machines_v2.standing, local.older_standing) : fleet if fleet == local.fleet || length(found.vms) == 0]
}

resource "terraform_data" "room" {
  depends_on = [terraform_data.fleet]

  lifecycle {
    precondition {
      condition     = length(module.room_for_apply.shortages) == 0
      error_message = join("\n\n", concat(["Other experiments on \"${var.cluster}\" leave too little room:"], module.room_for_apply.shortages))
    }
  }
}

check "free_space" {
  assert {
    condition     = alltrue([for usage in local.usage : length(usage.free) > 0])
    error_message = "Prism has no statistics of the last hour for ${join(", ", [for name, usage in local.usage : name if length(usage.free) == 0])}, so the fleet was held against the whole capacity. See in Prism's console that there is room, and that its clock agrees with this machine's."
  }
}
