module "store" {
  source = "../local-store"
  count  = local.own_store ? 0 : 1

  work_dir = var.work_dir
  hcilab   = var.hcilab
}

locals {
  own_store  = nonsensitive(sensitive(var.store != null))
  store_dir  = one(module.store[*].dir)
  store_file = one([for store in module.store : "${store.dir}/store.json"])

  # The operator's view. With `dir`, hcilab starts its own store whenever that is down.
  store = sensitive(merge(local.own_store ? var.store : one(module.store[*].store), { dir = local.store_dir }))

  has_proxy = local.own_store ? nonsensitive(sensitive(var.store.proxy != null && var.store.proxy != "")) : false

  # A guest reaches nothing but hcilab's relay, at 10.0.2.100, which adds TLS if
  # the store has it. A store with a DNS name keeps that name in the guest's
  # requests, since a proxy in front of it may route by name.
  relay_endpoint = "http://10.0.2.100:8333"
  store_address  = local.own_store ? nonsensitive(regex("^https?://([^/]*)", var.store.endpoint)[0]) : ""
  store_has_name = can(regex("^[\\w.-]*[A-Za-z][\\w.-]*(:\\d+)?$", local.store_address)) && !can(regex("(?i)^localhost(:|$)", local.store_address))
  guest_endpoint = local.store_has_name ? "http://${trimsuffix(local.store_address, ":443")}" : local.relay_endpoint
}
