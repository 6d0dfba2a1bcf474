# What the v4 data sources would read, from a Prism Central before 7.5. The provider has no other for storage
# containers, so `hcilab prism-read` asks the v4 API in that Prism's version, and answers in their shape.
#
# `fields` gives each attribute with its value when absent. One that Prism names otherwise is "attribute=field".

locals {
  images_request = { path = "vmm/v4.2/content/images", fields = { ext_id = "", type = "" } }
  vms_path       = "vmm/v4.2/ahv/config/vms"
  samples        = { timestamp = "", value = -1 }
}

data "local_command" "site" {
  count = local.older ? 1 : 0

  command   = var.hcilab
  arguments = ["prism-read"]
  stdin = jsonencode(merge(
    {
      clusters = {
        path   = "clustermgmt/v4.2/config/clusters"
        query  = { "$filter" = local.named[var.cluster] }
        fields = { ext_id = "", vm_count = 0, nodes = { number_of_nodes = 0 }, config = { cluster_function = [], build_info = { version = "" } } }
      }
      subnets = {
        path   = "networking/v4.2/config/subnets"
        query  = { "$filter" = local.named[var.network] }
        fields = { ext_id = "", cluster_reference = "", ip_config = { ipv4 = { ip_subnet = { ip = { value = "" }, prefix_length = 0 } } } }
      }
    },
    { for name in var.image.name[*] : "images" => merge(local.images_request, { query = { "$filter" = local.named[name] } }) },
  ))

  lifecycle {
    postcondition {
      condition     = [for c in jsondecode(self.stdout).clusters : contains(flatten(c.config[*].cluster_function), "PRISM_CENTRAL")] == [false]
      error_message = "Prism Central must have exactly one AHV cluster named \"${var.cluster}\". Set cluster to the name that its console shows."
    }
    postcondition {
      condition     = var.image.name == null || [for image in lookup(jsondecode(self.stdout), "images", []) : image.type] == ["DISK_IMAGE"]
      error_message = "Prism Central must have exactly one disk image of the name in image.name. Correct that, or give the qcow2 as image.source."
    }
  }
}

data "local_command" "cluster" {
  count = local.older ? 1 : 0

  command   = var.hcilab
  arguments = ["prism-read"]
  stdin = jsonencode({
    hosts = {
      path  = "clustermgmt/v4.2/config/hosts"
      query = { "$filter" = "cluster/uuid eq '${local.cluster.ext_id}'", "$orderby" = "extId" }
      fields = {
        ext_id        = "", host_name = "", host_type = "", maintenance_state = "", node_status = "", memory_size_bytes = 0, block_model = ""
        hypervisor    = { type = "", full_name = "", state = "", acropolis_connection_state = "" }
        controller_vm = { "maintenance_mode=isInMaintenanceMode" = false }
      }
    }
    containers = {
      path  = "clustermgmt/v4.2/config/storage-containers"
      query = { "$filter" = "clusterExtId eq '${local.cluster.ext_id}'" }
      fields = {
        name = "", container_ext_id = "", max_capacity_bytes = 0, replication_factor = 0, is_compression_enabled = false, on_disk_dedup = "", erasure_code = ""
      }
    }
    vms = {
      path  = local.vms_path
      query = { "$filter" = local.on_cluster, "$orderby" = "name" }
      fields = {
        name  = "", power_state = "", memory_size_bytes = 0, host = { ext_id = "" }
        disks = { backing_info = { "vm_disk=." = { disk_size_bytes = 0, storage_container = { ext_id = "" } } } }
      }
    }
  })
}

data "local_command" "used" {
  count = local.older ? 1 : 0

  command   = var.hcilab
  arguments = ["prism-read"]
  stdin = jsonencode({
    for name, c in local.used_containers : name => {
      path   = "clustermgmt/v4.2/stats/storage-containers/${c.container_ext_id}"
      single = true
      query  = { "$startTime" = timeadd(plantimestamp(), "-1h"), "$endTime" = plantimestamp(), "$samplingInterval" = "300", "$statType" = "AVG" }
      fields = { storage_free_bytes = local.samples, storage_capacity_bytes = local.samples, storage_actual_physical_usage_bytes = local.samples }
    }
  })
}

data "local_command" "standing" {
  count = local.older && length(local.namesakes) > 0 ? 1 : 0

  command   = var.hcilab
  arguments = ["prism-read"]
  stdin = jsonencode({
    for fleet in local.namesakes :
    fleet => { path = local.vms_path, query = { "$filter" = "${local.on_cluster} and startswith(name, '${fleet}-')" }, fields = { name = "" } }
  })

  depends_on = [terraform_data.fleet]
}

data "local_command" "sent" {
  count = local.older && local.sends_image ? 1 : 0

  command   = var.hcilab
  arguments = ["prism-read"]
  stdin     = jsonencode({ images = merge(local.images_request, { query = { "$filter" = "name eq '${local.own_image_name}'" } }) })

  depends_on = [terraform_data.image_upload]
}

# Each is empty on a newer Prism Central.
locals {
  older_site     = merge({ clusters = [], subnets = [], images = [] }, [for read in data.local_command.site : jsondecode(read.stdout)]...)
  older_cluster  = merge({ hosts = [], containers = [], vms = [] }, [for read in data.local_command.cluster : jsondecode(read.stdout)]...)
  older_used     = { for name, found in merge([for read in data.local_command.used : jsondecode(read.stdout)]...) : name => found[0] }
  older_standing = { for fleet, vms in merge([for read in data.local_command.standing : jsondecode(read.stdout)]...) : fleet => { vms = vms } }
  older_sent     = [for read in data.local_command.sent : jsondecode(read.stdout).images[*].ext_id]
}
