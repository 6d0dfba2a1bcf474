locals {
  store = var.store
}
