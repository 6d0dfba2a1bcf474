# The OVA holds the very disk that the image build left in var.folder, so it
# boots nothing and can be made later, only when it is wanted.
source "null" "disk" {
  communicator = "none"
}

build {
  name    = "ova"
  sources = ["source.null.disk"]

  post-processor "shell-local" {
    script = "${path.root}/ova/pack.sh"
    environment_vars = [
      "FOLDER=${var.folder}",
      "DISK_MIB=${var.disk_mib}",
    ]
  }
}
