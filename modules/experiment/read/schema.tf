# What blueprints/schema.json allows, in the form that the checks use.

locals {
  schema      = jsondecode(file("${path.module}/../../../blueprints/schema.json"))
  definitions = merge(local.schema["$defs"], { blueprint = local.schema })
  tools       = [for choice in local.definitions.workload.oneOf : basename(choice["$ref"])]

  # For each kind of map, each key holds one value, a list or a map of one type.
  key_rules = {
    for kind, definition in local.definitions : kind => {
      for key, property in definition.properties : key => {
        holds    = try(property.type, "one")
        type     = basename(try(property["$ref"], property.items["$ref"], property.additionalProperties["$ref"], "literal"))
        key_type = try(basename(property.propertyNames["$ref"]), null)
        least    = try(property.minItems, property.minProperties, 0)
      }
    } if can(definition.properties)
  }
  map_types = concat(keys(local.key_rules), ["workload"])

  # A type with `anyOf` may use ${name}; its first choice describes the value once that is filled in.
  scalar_types = {
    for name, definition in local.definitions : name => {
      substitutes = can(definition.anyOf)
      choices     = [for choice in try(definition.anyOf[0].enum, definition.enum, definition.examples, []) : tostring(choice)]
      pattern     = try(definition.anyOf[0].pattern, definition.pattern, "^(${join("|", try(definition.anyOf[0].enum, definition.enum))})$", "")
      title       = try(definition.title, "allowed")
    } if !contains(local.map_types, name)
  }

  limits = { steps = 1000, trials = 12, groups = 100, yaml_kib = 128, yaml_values = 200000, yaml_anchors = 1000 }
}
