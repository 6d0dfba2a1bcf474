locals {
  nodes = var.nodes
}
