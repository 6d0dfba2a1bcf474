# Checks every single value against its type, with each set of sweep values that it will meet.

locals {
  # The points at which each phase, workload and group is used.
  scope_uses = flatten([
    for c in local.filled_cases : [
      for scope in concat(
        ["phase ${c.point.phase}"],
        [for entry in lookup(c.step, "run", []) : "workload ${entry.workload}"],
        [for group in c.groups : "group ${group}"],
      ) : { scope = scope, tokens = c.point.tokens, at = local.phases[c.point.phase].at }
    ]
  ])
  scopes = merge({ for use in local.scope_uses : use.scope => use... }, { params = [{ tokens = local.param_tokens, at = "" }] })

  checked_scalars = [
    for s in local.scalars : merge(s, {
      names = local.scalar_types[s.type].substitutes ? flatten(regexall(local.reference, s.value)) : []
    }) if local.sweeps_ok
  ]
  varying_scalars = [for s in local.checked_scalars : merge(s, { pieces = regexall(local.token, s.value) }) if length(s.names) > 0]

  # A workload or group that no step uses has no sweep values, so only its fixed values are checked.
  filled_scalars = flatten([
    [for s in local.checked_scalars : { at = s.at, type = s.type, text = s.value, from = "" } if length(s.names) == 0],
    [
      for s in local.varying_scalars : [
        for text, _ in { for use in try(local.scopes[s.scope], []) : join("", [for t in s.pieces : lookup(use.tokens, t, t)]) => true... } :
        { at = s.at, type = s.type, text = text, from = " (from ${s.value})" }
      ]
    ],
  ])

  # All points of a phase have the same names, so one use from each phase tells which are declared.
  scope_names = {
    for scope, uses in local.scopes : scope => {
      for at, tokens in { for use in uses : use.at => use.tokens... } : at => [for token in keys(tokens[0]) : trim(token, "$${}")]
    }
  }
  reference_errors = flatten([
    for s in local.varying_scalars : [
      [
        for at, declared in try(local.scope_names[s.scope], {}) : [
          for name in s.names : {
            at    = s.at
            say   = at == "" ? "$${${name}} is not a param, and this key cannot be swept. Declare it under `params`." : "$${${name}} is neither a param nor swept in ${at}. Declare it under `params`."
            word  = name
            among = declared
          } if !contains(declared, name)
        ]
      ],
      [for text in [s.value] : { at = s.at, say = "\"${text}\" lacks a closing }. Add it." } if can(regex("\\$\\{[^}]*$", text))],
    ]
  ])

  # Inputs that carry a unit are held to the same spelling as the blueprint.
  input_scalars = concat(
    [for name, text in var.timeouts : { file = "input timeouts", at = name, type = "duration", text = text, from = "" }],
    [for name, text in var.node_limits : { file = "input node_limits", at = name, type = "size", text = trimsuffix(coalesce(text, "null"), "/s"), from = "" }],
  )
  typed_scalars = [for s in concat(local.filled_scalars, local.input_scalars) : s if length(local.reference_errors) == 0]
  mistyped_scalars = [
    for s in local.typed_scalars : s
    if !can(regex(local.scalar_types[s.type].pattern, s.text)) || (local.scalar_types[s.type].substitutes && strcontains(s.text, "$${"))
  ]

  usual_units = { size = ["MiB", "GiB"], duration = ["s"] }
  value_errors = concat(local.reference_errors, [
    for s in local.mistyped_scalars : {
      file = lookup(s, "file", local.yaml_paths.blueprint)
      at   = s.at
      say = join("", [
        "\"${s.text}\"${s.from} is not ${local.scalar_types[s.type].title}.",
        try(" Write ${join(" or ", formatlist("%s%s", regex("^[0-9]+(?:\\.[0-9]+)?$", s.text), local.usual_units[s.type]))} if that is what you mean.", ""),
        s.type == "feature" ? " The guest itself checks for vdbench and ZFS." : "",
      ])
      word  = s.text
      among = local.scalar_types[s.type].choices
    }
  ])
  values_ok = local.sweeps_ok && length(local.value_errors) == 0
}
