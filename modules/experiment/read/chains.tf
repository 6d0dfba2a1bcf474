# The `actions` of each case. Each item is a chain of links, and a lone action is a chain of one.

locals {
  case_chains = [
    for c in local.sound_cases : [
      for i, item in lookup(c.step, "actions", []) : {
        at        = "${c.at}.actions[${i}]"
        keys      = keys(item)
        name      = try(item.name, item.do, "")
        after     = lookup(item, "after", "")
        start     = local.seconds[lookup(item, "at", "0s")]
        every     = local.seconds[lookup(item, "every", "0s")]
        pause     = local.seconds[lookup(item, "pause", "0s")]
        delay     = local.seconds[lookup(item, "delay", "0s")]
        repeat    = tonumber(lookup(item, "repeat", 1))
        each_node = lookup(item, "each_node", "false") == "true"
        nodes     = [for node in lookup(item, "nodes", []) : tonumber(node)]
        links = [
          for j, link in lookup(item, "chain", [item]) : {
            at       = "${c.at}.actions[${i}]${can(item.chain) ? ".chain[${j}]" : ""}"
            keys     = keys(link)
            name     = try(link.name, link.do, "")
            do       = lookup(link, "do", "")
            wait_for = lookup(link, "wait_for", "")
            timeout  = try(local.seconds[link.timeout], null)
            group    = lookup(link, "group", "")
            active   = tonumber(lookup(link, "active", null))
            to       = tonumber(lookup(link, "to", null))
            disks    = lookup(link, "disks", null)
            member   = tonumber(lookup(link, "member", 0))
            hook     = lookup(link, "hook", "")
            # A lone action's delay and nodes are its chain's.
            delay = can(item.chain) ? local.seconds[lookup(link, "delay", "0s")] : 0
            nodes = [for node in lookup(link, "nodes", []) : tonumber(node) if can(item.chain)]
          }
        ]
      }
    ]
  ]
}
