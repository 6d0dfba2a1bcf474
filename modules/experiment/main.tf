# A blueprint goes through four modules. Each gives its errors, and leaves out what they spoil,
# so that no later expression meets bad input. README.md maps the files.

module "read" {
  source = "./read"

  blueprint   = var.blueprint
  params      = var.params
  params_file = var.params_file
  timeouts    = var.timeouts
  node_limits = var.node_limits
}

module "place" {
  source = "./place"

  hardware = local.read.hardware
  nodes    = var.nodes
  platform = var.platform
  scsi     = var.scsi
}

module "steps" {
  source = "./steps"

  work     = local.read.work
  files    = local.read.files
  params   = local.read.blueprint.params
  groups   = local.place.groups
  roles    = local.place.roles
  nodes    = var.nodes
  platform = var.platform
  operator = var.operator
}

module "render" {
  source = "./render"

  blueprint = local.read.blueprint
  files     = local.read.files.texts
  groups    = local.place.groups
  unpinned  = local.unpinned_groups
  schedule  = local.steps.schedule
  nodes     = var.nodes
}

# OpenTofu decodes all of a module's outputs at each reference to it, so each has only this one.
locals {
  read   = module.read
  place  = module.place
  steps  = module.steps
  render = module.render
}
