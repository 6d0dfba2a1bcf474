# Writes out each step's actions. An item of `actions` is a chain (a lone action is a chain of
# one) that runs for some rounds; each link of each round becomes one action of the plan.

locals {
  chain_keys   = ["name", "at", "after", "delay", "nodes", "chain", "repeat", "each_node", "every", "pause"]
  most_actions = 1000

  all_nodes = [for index, _ in var.nodes : index]
  chains = flatten([
    for n, c in local.cases : [for chain in c.chains : merge(chain, { case = n, nodes = coalescelist(chain.nodes, local.all_nodes) })]
  ])
  action_count = sum(concat([0], [for c in local.chains : c.repeat * (c.each_node ? length(c.nodes) : 1) * length(c.links)]))

  chain_errors = flatten([
    [
      for count in [local.action_count] :
      { at = "phases", say = "they expand to ${count} actions, and the limit is ${local.most_actions}. Repeat less." } if count > local.most_actions
    ],
    [
      for c in local.chains : [
        [for _ in [1] : { at = c.at, say = "needs either `do` or `chain`. Give exactly one." } if contains(c.keys, "do") == contains(c.keys, "chain")],
        [
          for key in setsubtract(c.keys, concat(local.chain_keys, ["do"])) :
          { at = "${c.at}.${key}", say = "cannot stand beside `chain`. Move it into an action of the chain." } if contains(c.keys, "chain")
        ],
        [for _ in [1] : { at = c.at, say = "has both `at` and `after`. Keep one." } if contains(c.keys, "at") && c.after != ""],
        [for _ in [1] : { at = "${c.at}.delay", say = "counts from the action named in `after`. Add `after`, or use `at`." } if contains(c.keys, "delay") && c.after == ""],
        [
          for key in setintersection(c.keys, ["every", "pause"]) : { at = "${c.at}.${key}", say = "spaces out rounds, and there is only one. Add `repeat` or `each_node`." }
          if length(setintersection(c.keys, ["repeat", "each_node"])) == 0
        ],
        [
          for key in setintersection(c.keys, ["after", "chain", "pause"]) :
          { at = "${c.at}.every", say = "gives fixed times, which cannot go with `${key}`. Use `pause` alone." } if contains(c.keys, "every")
        ],
        [for _ in [1] : { at = "${c.at}.every", say = "must be more than zero." } if contains(c.keys, "every") && c.every == 0],
        [
          for key in setintersection(c.keys, ["each_node", "nodes"]) : { at = "${c.at}.${key}", say = "is for actions on nodes, and there is none here. Remove it." }
          if !anytrue([for link in c.links : startswith(coalesce(link.do, "node_"), "node_")])
        ],
      ]
    ],
  ])

  chain_rounds = [
    for c in local.chains : flatten([
      for r in range(1, c.repeat + 1) : [
        for node in c.each_node ? c.nodes : [-1] : {
          suffix = "${c.repeat > 1 ? ".${r}" : ""}${c.each_node ? ".node${node}" : ""}"
          nodes  = c.each_node ? [node] : c.nodes
        }
      ]
    ]) if length(local.chain_errors) == 0
  ]
  chain_links = [
    for k, rounds in local.chain_rounds : flatten([
      for r, round in rounds : [
        for i, link in local.chains[k].links : merge(link, {
          name  = "${link.name}${round.suffix}"
          round = r
          opens = i == 0
          # A link's own nodes win over the chain's.
          nodes = coalescelist(link.nodes, round.nodes)
        })
      ]
    ])
  ]

  # What `after` may name in each chain: an action of an earlier chain, or that chain, which stands for its last action.
  chains_by_case = { for k, _ in local.chain_links : local.chains[k].case => k... }
  earlier_names = [
    for k, _ in local.chain_links : merge({}, [
      for j in local.chains_by_case[local.chains[k].case] : merge(
        { for name in toset(local.chain_links[j][*].name) : name => name },
        { for name in compact([local.chains[j].name]) : name => reverse(local.chain_links[j][*].name)[0] },
      ) if j < k && local.chains[k].after != ""
    ]...)
  ]
  first_afters = [for k, names in local.earlier_names : lookup(names, local.chains[k].after, local.chains[k].after)]

  scheduled_links = flatten([
    for k, links in local.chain_links : [
      for i, link in links : merge(link, {
        case  = local.chains[k].case
        after = local.chains[k].every > 0 ? "" : i > 0 ? links[i - 1].name : local.first_afters[k]
        # From the step's start, or from the end of the action that it follows.
        wait = link.delay + (
          i == 0 || local.chains[k].every > 0 ? local.chains[k].start + local.chains[k].delay + link.round * local.chains[k].every :
          link.opens ? local.chains[k].pause : 0
        )
      })
    ]
  ])
}
