# Gathers every check's errors into one message.
#
# An error has `say`, and may have `file` (by default the blueprint), `at`, and a `word` that
# should have been one of `among`. A check is silent while an earlier one that it rests on has failed.

locals {
  error_defaults = { file = local.read.path, at = null, word = "", among = [] }
  errors         = concat(local.read.errors, local.place.errors, local.steps.errors, local.unwatched_errors)

  unwatched_errors = [
    for name in local.unpinned_groups :
    { at = "groups.${name}.pinned", say = "hcilab puts a VM that is not pinned on its node and records where it runs, so it must stay running. Set `wait = true` on the module." }
    if !var.operator.present
  ]

  # A sweep repeats an error at each of its points.
  first_errors = values({
    for uses in { for n, e in local.errors : jsonencode([lookup(e, "file", ""), lookup(e, "at", ""), e.say]) => n... } :
    format("%09d", uses[0]) => merge(local.error_defaults, local.errors[uses[0]])
  })
  error_count  = length(local.first_errors)
  shown_errors = slice(local.first_errors, 0, min(20, local.error_count))

  # Two words are near if dropping at most one letter from each makes them equal, or if one holds the other. A name that lacks only its unit comes first.
  bare_words = {
    for word in toset(flatten([for e in local.shown_errors : [e.word, e.among]])) :
    word => substr(lower(replace(word, "/[-_ ]/", "")), 0, 64)
  }
  spellings = {
    for word, bare in local.bare_words : word => [
      for i in range(length(bare) + 1) : "${substr(bare, 0, i)}${substr(bare, i + 1, -1)}" if length(bare) > 2 || i == length(bare)
    ]
  }
  near_words = [
    for e in local.shown_errors : concat(
      [for choice in e.among : choice if local.bare_words[choice] == local.bare_words[e.word]],
      [for choice in e.among : choice if choice == "${e.word}_ms"],
      [for choice in e.among : choice if length(setintersection(local.spellings[choice], local.spellings[e.word])) > 0],
      [
        for choice in e.among : choice
        if min(length(choice), length(e.word)) > 2 && (strcontains(choice, lower(e.word)) || strcontains(lower(e.word), choice))
      ],
    )
  ]

  messages = [
    for n, e in local.shown_errors : join("", [
      "${e.file}: ",
      e.at == null ? "" : "${e.at}: ",
      e.say,
      length(local.near_words[n]) > 0 ? " Did you mean \"${local.near_words[n][0]}\"?" : "",
      length(e.among) > 0 ? " Choose from: ${join(", ", slice(e.among, 0, min(30, length(e.among))))}${length(e.among) > 30 ? " and ${length(e.among) - 30} more" : ""}." : "",
    ])
  ]
  message = join("\n", concat(local.messages, [
    for more in [local.error_count - length(local.messages)] : "There are ${more} more." if more > 0
  ]))
}
