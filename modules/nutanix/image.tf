# The golden image: one that Prism has, or one that it pulls for this experiment.

locals {
  pulls_image = var.image.source != null

  # A URL that is signed afresh still names the same image, and must not replace a running fleet.
  image_address  = local.pulls_image ? replace(replace(var.image.source, "/(?i)[?&]X-Amz-[^&]*/", ""), "///[^/]*@/", "//") : null
  found_image_id = join("", flatten(data.nutanix_images_v2.named[*].images[*].ext_id))
  image_identity = local.pulls_image ? local.image_address : local.found_image_id
  image_id       = local.pulls_image ? nutanix_images_v2.pulled[0].id : local.found_image_id
}

data "nutanix_images_v2" "named" {
  count = local.pulls_image ? 0 : 1

  filter = local.named[var.image.name]
  limit  = local.page_size

  depends_on = [data.nutanix_clusters.central]

  lifecycle {
    postcondition {
      condition     = length(self.images) > 0
      error_message = "Prism Central has no image named \"${var.image.name}\". Correct image.name, or run `hcilab image upload` and give the name that it prints."
    }
    postcondition {
      condition     = length(self.images) < 2
      error_message = "${length(self.images)} images are named \"${var.image.name}\" (${join(", ", self.images[*].ext_id)}). Rename or delete all but one."
    }
    postcondition {
      condition     = length(self.images) != 1 || !contains(self.images[*].type, "ISO_IMAGE")
      error_message = "The image \"${var.image.name}\" is an ISO image. Upload the qcow2 as a disk image."
    }
  }
}

# Has an id of its own, so that the image outlives a fleet and two experiments never share a name.
resource "terraform_data" "image" {
  count = local.pulls_image ? 1 : 0

  triggers_replace = [local.image_address, local.cluster.ext_id, var.name_prefix]

  depends_on = [terraform_data.site, terraform_data.tags, terraform_data.preflight]
}

# No checksum block: the provider crashes on one.
resource "nutanix_images_v2" "pulled" {
  count = local.pulls_image ? 1 : 0

  name                     = "${var.name_prefix}-image-${substr(terraform_data.image[0].id, 0, 8)}"
  description              = "hcilab's golden image. Terraform removes it with its experiment."
  type                     = "DISK_IMAGE"
  cluster_location_ext_ids = [local.cluster.ext_id]

  source {
    url_source {
      url                       = sensitive(local.applying ? var.image.source : "")
      should_allow_insecure_url = !var.verify_image_tls
    }
  }

  lifecycle {
    ignore_changes       = [source, cluster_location_ext_ids, checksum]
    replace_triggered_by = [terraform_data.image[count.index]]
  }
}
