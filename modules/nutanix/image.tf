# The golden image: one that Prism has, one that it pulls, or a file that hcilab sends it. The last two belong to this experiment.

locals {
  owns_image  = var.image.source != null
  pulls_image = can(regex("^(https?|nfs)://", var.image.source))
  sends_image = local.owns_image && !local.pulls_image

  image_file    = local.sends_image ? abspath(pathexpand(var.image.source)) : ""
  image_missing = local.sends_image ? !fileexists(local.image_file) : false
  image_sum     = local.sends_image && !local.image_missing ? filesha256(local.image_file) : ""

  # A URL that is signed afresh still names the same image, and must not replace a running fleet.
  image_version = local.pulls_image ? replace(replace(var.image.source, "/(?i)[?&]X-Amz-[^&]*/", ""), "///[^/]*@/", "//") : local.image_sum

  own_image_name = local.owns_image ? "${var.name_prefix}-image-${substr(terraform_data.image[0].id, 0, 8)}" : ""
  found_image_id = join("", flatten([data.nutanix_images_v2.named[*].images[*].ext_id, local.older_site.images[*].ext_id]))
  image_identity = local.owns_image ? local.image_version : local.found_image_id
  image_id       = join("", flatten([local.found_image_id, nutanix_images_v2.pulled[*].id, data.nutanix_images_v2.sent[*].images[*].ext_id, local.older_sent]))
}

data "nutanix_images_v2" "named" {
  count = local.owns_image || local.older ? 0 : 1

  filter = local.named[var.image.name]
  limit  = local.page_size

  lifecycle {
    postcondition {
      condition     = length(self.images) > 0
      error_message = "Prism Central has no image named \"${var.image.name}\". Correct image.name, or give the qcow2 as image.source."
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
  count = local.owns_image ? 1 : 0

  triggers_replace = [local.image_version, local.cluster.ext_id, var.name_prefix]

  depends_on = [terraform_data.site, terraform_data.preflight]

  lifecycle {
    precondition {
      condition     = !local.image_missing
      error_message = "image.source: there is no file ${local.image_file}. `make image` builds images/hcilab.qcow2."
    }
  }
}

# Apart from the upload, since Terraform runs no destroy-time provisioner of a resource whose making was cut off.
resource "terraform_data" "image_removal" {
  count = local.sends_image ? 1 : 0

  input            = var.hcilab
  triggers_replace = local.own_image_name

  provisioner "local-exec" {
    when        = destroy
    quiet       = true
    interpreter = [self.input, "image", "delete"]
    command     = self.triggers_replace
  }
}

# The provider's v4 resource takes no file, and its v3 resource does not wait for Prism to check one.
resource "terraform_data" "image_upload" {
  count = local.sends_image ? 1 : 0

  triggers_replace = terraform_data.image_removal[0].triggers_replace

  provisioner "local-exec" {
    quiet       = true
    interpreter = [var.hcilab, "image", "upload", "--cluster=${var.cluster}", "--name=${self.triggers_replace}"]
    command     = local.image_file
  }
}

data "nutanix_images_v2" "sent" {
  count = local.sends_image && !local.older ? 1 : 0

  filter = "name eq '${local.own_image_name}'"

  depends_on = [terraform_data.image_upload]

  lifecycle {
    postcondition {
      condition     = length(self.images) == 1
      error_message = "Prism Central has ${length(self.images)} images named ${local.own_image_name}, and this experiment uploaded one. Destroy, and apply again."
    }
  }
}

# No checksum block: the provider crashes on one.
resource "nutanix_images_v2" "pulled" {
  count = local.pulls_image ? 1 : 0

  name                     = local.own_image_name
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
