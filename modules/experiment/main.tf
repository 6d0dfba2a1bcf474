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

  hardware = module.read.hardware
  nodes    = var.nodes
  platform = var.platform
  scsi     = var.scsi
}

module "steps" {
  source = "./steps"

  work     = module.read.work
  files    = module.read.files
  params   = module.read.blueprint.params
  groups   = module.place.groups
  roles    = module.place.roles
  nodes    = var.nodes
  platform = var.platform
  operator = var.operator
}

module "render" {
  source = "./render"

  blueprint = module.read.blueprint
  files     = module.read.files.texts
  groups    = module.place.groups
  schedule  = module.steps.schedule
  nodes     = var.nodes
}
