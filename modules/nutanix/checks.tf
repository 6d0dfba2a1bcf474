# What the site lacks for this experiment, all in one error at plan time.

locals {
  classes = toset(flatten([for vm in module.experiment.vms : [for disk in vm.disks : coalesce(disk.storage, "default")]]))

  # The least AOS for each thing that this experiment asks of the cluster.
  aos_floors = [
    { version = [6, 8], of = "VMs through the v4 API", needed = true },
    { version = [7, 0], of = "the policies that keep groups apart", needed = length(local.rules) > 0 },
    { version = [7, 0], of = "host maintenance", needed = contains(module.experiment.actions.kinds, "node_enter_maintenance") },
  ]

  pinned_groups = setsubtract(keys(module.experiment.groups), local.unpinned)
  needs_7_5 = [
    { needed = length(local.pinned_groups) > 0, of = "pinning VMs", instead = "give `pinned: false` to these groups: ${join(", ", local.pinned_groups)}" },
    { needed = local.pulls_image, of = "a URL as image.source", instead = "give the file" },
    { needed = !var.reserve_memory, of = "memory overcommit", instead = "leave reserve_memory out" },
  ]

  site_errors = flatten([
    [
      for need in local.needs_7_5 : "Prism Central runs ${local.central_version}, and ${need.of} needs 7.5 or later. Upgrade it, or ${need.instead}."
      if local.older && need.needed
    ],
    [
      for aos in regexall("^(\\d+)\\.(\\d+)", local.aos_version) : [
        for least in local.aos_floors : "The cluster runs AOS ${local.aos_version}. It needs ${join(".", least.version)} or later for ${least.of}."
        if least.needed && aos[0] * 1000 + aos[1] < least.version[0] * 1000 + least.version[1]
      ]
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
    module.room_for_plan.shortages,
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
