# What the site lacks for this experiment, all in one error at plan time.

locals {
  classes = toset(flatten([for vm in module.experiment.vms : [for disk in vm.disks : coalesce(disk.storage, "default")]]))

  aos_numbers = flatten(regexall("^(\\d+)\\.(\\d+)", local.aos_version))

  site_errors = flatten([
    [
      for _ in [1] : "The cluster runs AOS ${local.aos_version}, and the affinity policies that pin VMs need 7.5 or later."
      if try(local.aos_numbers[0] * 1000 + local.aos_numbers[1] < 7005, false)
    ],
    [
      for node in local.nodes : "The cluster has no host named \"${node}\". Its hosts are: ${join(", ", keys(local.hosts))}."
      if !can(local.hosts[node])
    ],
    [
      for node in local.nodes : "${length(local.hosts_named[node])} hosts are named \"${node}\". Rename one."
      if length(lookup(local.hosts_named, node, [])) > 1
    ],
    [
      for node in local.nodes : "The host ${node} is ${join(" and ", local.obstacles[node])}, so it cannot run VMs."
      if length(lookup(local.obstacles, node, [])) > 0
    ],
    [
      for node, needs in module.experiment.footprint.nodes :
      "The VMs on ${node} need ${needs.memory_mib} MiB of memory, and it has ${floor(local.hosts[node].memory_size_bytes / local.mib)} MiB. Use fewer or smaller VMs."
      if var.reserve_memory && try(local.hosts[node].memory_size_bytes > 0 && needs.memory_mib * local.mib > local.hosts[node].memory_size_bytes, false)
    ],
    [for node in keys(var.bmcs) : "bmcs names \"${node}\", which is no host of the cluster." if !can(local.hosts[node])],
    [for _ in [1] : "The cluster has no subnet named \"${var.network}\". Correct network." if length(local.subnets) == 0],
    [
      for _ in [1] : "${length(local.subnets)} subnets are named \"${var.network}\" (${join(", ", local.subnets[*].ext_id)}). Rename one."
      if length(local.subnets) > 1
    ],
    [
      for managed in local.managed_cidrs : "Prism manages the subnet \"${var.network}\" as ${managed}, but addresses.cidr is ${var.addresses.cidr}. Make them agree, or leave addresses out."
      if try(cidrsubnet(var.addresses.cidr, 0, 0) != cidrsubnet(managed, 0, 0), false)
    ],
    [
      for class in local.classes : "The blueprint asks for the storage class \"${class}\". Map it to a container in storage, which has: ${join(", ", keys(var.storage))}."
      if !can(var.storage[class])
    ],
    [
      for class, matches in local.container_matches : (
        length(matches) == 0
        ? "The cluster has no storage container named \"${var.storage[class]}\". Correct storage.${class}."
        : "${length(matches)} storage containers are named \"${var.storage[class]}\". Rename one."
      ) if length(matches) != 1 && (class == "default" || contains(local.classes, class))
    ],
  ])
}

resource "terraform_data" "site" {
  lifecycle {
    precondition {
      condition     = length(local.site_errors) == 0
      error_message = join("\n\n", concat(["This experiment cannot run on \"${var.cluster}\":"], local.site_errors))
    }
  }
}
