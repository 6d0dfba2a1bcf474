# Every size and duration in use, by its text. HCL has no functions of one's own; these tables stand in.

locals {
  mib = 1024 * 1024

  bytes_per_unit = {
    b  = 1
    kb = 1e3, kib = 1024, k = 1024
    mb = 1e6, mib = local.mib, m = local.mib
    gb = 1e9, gib = 1024 * local.mib, g = 1024 * local.mib
    tb = 1e12, tib = local.mib * local.mib, t = local.mib * local.mib
  }
  milliseconds_per_unit = { ms = 1, s = 1000, m = 60 * 1000, h = 3600 * 1000 }
  quantity              = "(?P<number>[0-9.]+) ?(?P<unit>[a-z]+)"

  size_texts     = toset(concat([local.default_memory], [for s in local.typed_scalars : s.text if s.type == "size" && local.values_ok]))
  duration_texts = toset(concat(["0s"], [for s in local.typed_scalars : s.text if local.values_ok && (s.type == "duration" || (s.type == "seconds" && !can(tonumber(s.text))))]))

  bytes = {
    for text in local.size_texts :
    text => floor(0.5 + sum([for q in regexall(local.quantity, lower(text)) : q.number * local.bytes_per_unit[q.unit]]))
  }
  seconds = {
    for text in local.duration_texts :
    text => tonumber(format("%.3f", sum([for q in regexall(local.quantity, text) : q.number * local.milliseconds_per_unit[q.unit]]) / 1000))
  }

  timeouts    = { for name, text in var.timeouts : "${name}_s" => local.seconds[text] if local.values_ok }
  node_limits = { for name, text in var.node_limits : name => local.bytes[trimsuffix(text, "/s")] if local.values_ok }

  input_errors = concat(
    [for name, s in local.timeouts : { file = "input timeouts", at = trimsuffix(name, "_s"), say = "must be 1s or more." } if s < 1],
    [for name, limit in local.node_limits : { file = "input node_limits", at = name, say = "must be more than zero." } if limit == 0],
  )
}
