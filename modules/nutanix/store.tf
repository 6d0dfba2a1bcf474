module "store" {
  source = "../local-store"
  count  = local.own_store ? 0 : 1

  manager_variable = "NUTANIX_ENDPOINT"
  store_listen     = var.store_listen
  work_dir         = var.work_dir
  hcilab           = var.hcilab
}

locals {
  own_store  = nonsensitive(sensitive(var.store != null))
  store_dir  = one(module.store[*].dir)
  store_file = one([for store in module.store : "${store.dir}/store.json"])

  # The operator's view. With `dir`, hcilab starts its own store whenever that is down.
  store = sensitive(merge(local.own_store ? var.store : one(module.store[*].store), { dir = local.store_dir }))

  guest_store = merge(local.store, [for store in module.store : { endpoint = store.guest_endpoint }]...)
}
