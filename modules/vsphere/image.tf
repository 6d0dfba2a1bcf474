locals {
  upload = var.image.source != null

  # The disk that `scripts/build-image` makes. The provider cannot read an OVA's.
  stock_disk_gib = 8

  # The provider takes any source that begins with "http" for a URL, so a path is made absolute.
  ova_is_file = local.upload && !can(regex("^https?://", var.image.source))
  ova         = local.ova_is_file ? abspath(pathexpand(var.image.source)) : var.image.source
  ova_missing = local.ova_is_file ? !fileexists(local.ova) : false
  ova_version = local.ova_is_file && !local.ova_missing ? filesha256(local.ova) : local.ova

  template       = one(data.vsphere_virtual_machine.template)
  image_identity = local.upload ? local.ova_version : local.template.id
  image_id       = local.upload ? one(vsphere_content_library_item.image[*].id) : local.template.id
  guest_id       = local.upload ? null : local.template.guest_id
  firmware       = local.upload ? "bios" : local.template.firmware

  # A clone's disk keeps the format of its source.
  boot_disk = {
    size  = coalesce(var.boot_disk_gib, local.upload ? local.stock_disk_gib : local.template.disks[0].size)
    thin  = local.upload ? true : local.template.disks[0].thin_provisioned
    eager = local.upload ? false : local.template.disks[0].eagerly_scrub
  }
}

data "vsphere_virtual_machine" "template" {
  count = local.upload ? 0 : 1

  name          = var.image.name
  datacenter_id = data.vsphere_datacenter.this.id

  scsi_controller_scan_count = 4
  sata_controller_scan_count = 4
  nvme_controller_scan_count = 4

  lifecycle {
    # The provider would turn a second disk, old contents and all, into the first data disk.
    postcondition {
      condition     = length(self.disks) == 1
      error_message = "The template \"${var.image.name}\" has ${length(self.disks)} disks, and must have the boot disk alone."
    }

    postcondition {
      condition     = var.boot_disk_gib == null ? true : alltrue([for disk in self.disks : var.linked_clones ? var.boot_disk_gib == disk.size : var.boot_disk_gib >= disk.size])
      error_message = "boot_disk_gib cannot shrink the template's disk of ${join(", ", self.disks[*].size)} GiB, nor grow a linked clone's. Leave it out."
    }
  }
}

# The library has an id of its own, not the fleet's, so that a changed blueprint does not upload the image again.
resource "terraform_data" "library" {
  count = local.upload ? 1 : 0

  triggers_replace = [local.ova_version, var.name_prefix, data.vsphere_datastore.this["default"].id]

  depends_on = [terraform_data.preflight]

  lifecycle {
    precondition {
      condition     = !local.ova_missing
      error_message = "image.source: there is no file ${local.ova}. `scripts/build-image --ova` builds images/hcilab.ova."
    }
  }
}

# An upload that fails leaves an item that Terraform never hears of. Owning the whole library lets destroy remove it.
resource "vsphere_content_library" "image" {
  count = local.upload ? 1 : 0

  name            = "${var.name_prefix}-image-${substr(terraform_data.library[0].id, 0, 8)}"
  storage_backing = [data.vsphere_datastore.this["default"].id]
}

resource "vsphere_content_library_item" "image" {
  count = local.upload ? 1 : 0

  library_id = vsphere_content_library.image[0].id
  name       = "hcilab"
  file_url   = local.ova

  lifecycle {
    # The same bytes under another path are the same image.
    ignore_changes = [file_url]
  }
}

# The provider reports an item that the library refused as created, and cannot list its files.
resource "terraform_data" "image_check" {
  count = local.upload && var.wait ? 1 : 0

  triggers_replace = vsphere_content_library_item.image[0].id

  provisioner "local-exec" {
    quiet       = true
    interpreter = [var.hcilab, "image", "check"]
    command     = vsphere_content_library_item.image[0].id
  }
}
