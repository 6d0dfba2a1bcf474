# The blueprint's defaults, then the params file, then the params input.

locals {
  overrides = flatten([
    [
      for name in try(keys(local.yaml_documents.params), []) :
      { file = var.params_file, at = name, name = name, value = local.yaml_documents.params[name] }
    ],
    [for name, value in var.params : { file = "input params", at = name, name = name, value = value }],
  ])
  param_sources = concat(
    [for name, value in local.document.params : { file = local.yaml_paths.blueprint, at = "params.${name}", name = name, value = value }],
    [for o in local.overrides : o if local.shape_ok],
  )
  params = merge([for p in local.param_sources : { (p.name) = try(join("", [p.value]), "") }]...)

  param_errors = concat(
    [
      for p in local.param_sources :
      { file = p.file, at = p.at, say = "the blueprint declares no such param. Remove it here, or add it to `params`.", word = p.name, among = keys(local.document.params) }
      if !contains(keys(local.document.params), p.name)
    ],
    [
      for p in local.param_sources :
      { file = p.file, at = p.at, say = "needs a single value. Write the values of a sweep as \"1, 4, 16\"." }
      if !can(join("", [p.value]))
    ],
    [
      for p in local.param_sources :
      { file = p.file, at = p.at, say = "a param cannot use $${name}. Write the value itself." }
      if try(strcontains(p.value, "$${"), false)
    ],
  )
  params_ok = local.shape_ok && length(local.param_errors) == 0

  # Substitution splits a text into tokens, and replaces those that are keys of a map like these.
  # The second form is escaped, to fill in a whole structure at once through its JSON.
  token        = "\\$\\{\\w+\\}|\\$|[^$]+"
  reference    = "\\$\\{([^}\\n]*)\\}?"
  param_tokens = { for name, value in local.params : "$${${name}}" => value }
  param_json   = { for token, value in local.param_tokens : token => regex("^\"(.*)\"$", jsonencode(value))[0] }
}
