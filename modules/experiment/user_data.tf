# One cloud-init document for the whole fleet. A VM learns its part from its name.

locals {
  first_plan_gz = var.keep_fleet ? terraform_data.first_plan[0].output : local.plan_gz

  cloud_config = merge(
    {
      write_files = flatten([
        { path = "/etc/hcilab/store.json", permissions = "0600", content = local.store_json },
        { path = "/etc/hcilab/plan.json", permissions = "0644", encoding = "gz+b64", content = local.first_plan_gz },
        [for path in ["/etc/hcilab/hold"] : { path = path } if local.fleet_holds],
      ])
      runcmd = [["systemctl", "start", "--no-block", "hcilab-agent.service"]]
    },
    [for keys in [local.ssh_keys] : { disable_root = false, ssh_authorized_keys = keys } if length(keys) > 0]...
  )
  ssh_keys = [for key in var.ssh_keys : trimspace(key)]

  # Not the cloudinit provider's, which keeps the document in the state, where `terraform show` prints it.
  # It is a MIME part so that a platform can put others beside it. Any byte that changes here changes running VMs.
  user_data = sensitive(join("\r\n", [
    "Content-Type: multipart/mixed; boundary=\"MIMEBOUNDARY\"\nMIME-Version: 1.0",
    "",
    "--MIMEBOUNDARY",
    "Content-Transfer-Encoding: 7bit",
    "Content-Type: text/cloud-config",
    "Mime-Version: 1.0",
    "",
    "#cloud-config\n${yamlencode(local.cloud_config)}",
    "--MIMEBOUNDARY--",
    "",
  ]))

  # The real document is unknown until the run has an id, and the store and the platform's settings
  # may be too. So its size is reckoned twice: from the blueprint alone, which always fails the
  # plan in time, and with the rest. `wrapping` covers the ids and the YAML and MIME around them.
  wrapping        = 700
  least_user_data = ceil((local.wrapping + length(base64gzip(jsonencode(local.render.experiment)))) * 4 / 3)
  user_data_parts = [
    length(base64gzip(jsonencode(merge(local.render.experiment, local.site)))),
    nonsensitive(length(yamlencode([[local.store_json]]))),
    length(jsonencode(local.ssh_keys)) + 16 * length(local.ssh_keys),
  ]
  user_data_size = ceil((local.wrapping + sum(local.user_data_parts)) * 4 / 3)
}
