# The qemu builder is part of Packer 1.9. Naming it in required_plugins would
# make Packer download it.
packer {
  required_version = "~> 1.9.5"
}

source "qemu" "guest" {
  iso_url          = var.base_disk
  iso_checksum     = "none" # checked when it entered the cache
  disk_image       = true
  use_backing_file = true
  skip_resize_disk = true
  disk_size        = "${var.disk_mib}M"
  disk_interface   = "virtio-scsi"
  disk_cache       = "unsafe"
  disk_discard     = "unmap"
  output_directory = "${var.folder}/overlay"
  vm_name          = "disk.qcow2"

  # A discard frees only whole clusters. At the usual 64 KiB, a deleted key that
  # shares one with a live file would stay on the disk.
  qemu_img_args {
    create = ["-o", "cluster_size=4096"]
  }

  accelerator = var.accelerator
  cpu_model   = var.accelerator == "kvm" ? "host" : "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt"
  memory      = 2048
  headless    = true
  disable_vnc = true

  # cloud-init runs guest/run.sh from this CD, and the guest powers itself off.
  communicator     = "none"
  shutdown_timeout = var.timeout
  cd_label         = "cidata"
  cd_files         = concat(["${path.root}/guest"], var.payload)
  cd_content = {
    "user-data"  = file("user-data.yaml")
    "meta-data"  = jsonencode({ instance-id = "hcilab-build", local-hostname = "hcilab" })
    "features"   = join(" ", var.features)
    "build.json" = jsonencode({ format = 1, commit = var.commit, base = var.base_name, features = var.features })
  }

  qemuargs = [
    ["-netdev", "user,id=user.0,ipv6=off,restrict=${var.online ? "off" : "on"}"],
    # Keeps a cloud image from looking for any other source of metadata.
    ["-smbios", "type=1,serial=ds=nocloud"],
    ["-vga", "none"],
    ["-vnc", "none"],
    ["-serial", "file:${var.folder}/console.log"],
    ["-serial", "file:${var.folder}/provision.log"],
    ["-serial", "file:${var.folder}/manifest.json"],
  ]
}

build {
  name    = "image"
  sources = ["source.qemu.guest"]

  post-processor "shell-local" {
    environment_vars = ["FOLDER=${var.folder}"]
    inline = [
      "cd \"$FOLDER\"",
      "test -s manifest.json || { echo 'the guest did not finish provisioning' >&2; exit 1; }",
      "qemu-img convert -O qcow2 overlay/disk.qcow2 hcilab.qcow2",
      "rm -r overlay",
    ]
  }
}
