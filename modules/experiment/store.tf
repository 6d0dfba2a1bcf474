# The guests' store.json, and its checks. They are preconditions in main.tf, since
# a variable's validation would also refuse to destroy a fleet that has such a store.

locals {
  store = {
    for key, value in merge(var.store, [for key in local.fleet_keys : key if local.gives_fleet_key]...) : key => value
    if value != null && !(contains(["proxy", "session_token"], key) && value == "")
  }
  store_json = jsonencode(local.store)

  # One with hcilab's own store, and otherwise none. The operator's secret cannot be worked out from it.
  fleet_keys = [for key in terraform_data.key : { access_key = "fleet-${key.id}", secret_key = sha256("${key.id} ${var.store.secret_key}") }]

  gives_fleet_key = var.built_in_store == null ? false : var.built_in_store.fleet_keys

  # The token services of Amazon and of Alibaba mark their keys. Other stores' cannot be told from lasting ones.
  has_token     = nonsensitive(sensitive(var.store.session_token != null && var.store.session_token != ""))
  has_token_key = nonsensitive(sensitive(can(regex("^(ASIA[A-Z0-9]{16}$|STS\\.)", var.store.access_key))))
  temporary_key_sign = (
    local.has_token ? "it has a session_token" :
    local.has_token_key ? "its access_key begins as a token service's do (ASIA or STS.)" : ""
  )

  proxy_login = "(?:(?:[\\w.~!$&'()*+,;=:-]|%[0-9A-Fa-f]{2})+@)?"
  proxy_host  = "(?:\\w[\\w.-]*|\\[[0-9A-Fa-f:.]+\\])"
  proxy_port  = try(coalesce(regex("^(?:https?|socks5h?)://${local.proxy_login}${local.proxy_host}(?::(\\d+))?/?$", var.store.proxy)[0], "80"), "0")
  proxy_is_valid = nonsensitive(sensitive(
    var.store.proxy == null || var.store.proxy == "" || (tonumber(local.proxy_port) >= 1 && tonumber(local.proxy_port) <= 65535)
  ))
}

# A fleet's key is part of what makes the fleet, so it cannot come from the fleet's id. It is drawn anew for the same changes.
resource "terraform_data" "key" {
  count = var.built_in_store == null ? 0 : 1

  input = var.built_in_store.dir
  triggers_replace = sha256(jsonencode([
    local.place.groups, local.group_outputs, var.nodes, local.site.platform, var.exporters, local.steps.actions.mobile_groups,
    local.unpinned_groups, var.store, local.ssh_keys, var.fingerprint, var.keep_fleet ? "any" : local.run_hash,
  ]))

  depends_on = [terraform_data.blueprint]

  provisioner "local-exec" {
    when        = destroy
    quiet       = true
    command     = "rm -f -- \"$KEY\""
    environment = { KEY = "${self.input}/keys/fleet-${self.id}.json" }
  }
}

# This also starts the store, if the machine has rebooted. A sensitive value would make Terraform hide its errors.
resource "terraform_data" "grant" {
  count = var.built_in_store == null ? 0 : 1

  triggers_replace = [terraform_data.key[0].id, local.run_id]

  provisioner "local-exec" {
    quiet       = true
    interpreter = [var.hcilab, "local", "store", "grant"]
    command     = var.built_in_store.dir
    environment = {
      HCILAB_ACCESS_KEY = local.fleet_keys[0].access_key
      HCILAB_SECRET_KEY = nonsensitive(sensitive(local.fleet_keys[0].secret_key))
      HCILAB_FLEET_ID   = local.fleet_id
      HCILAB_RUN_ID     = local.run_id
    }
  }
}
