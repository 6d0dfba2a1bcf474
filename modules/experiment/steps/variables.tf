variable "work" {
  description = "The phases and their cases in batches. Times are in seconds, `at` is a path for messages, and `keys` are the keys that were written."
  type = object({
    workloads = list(string)
    phases = list(object({
      name        = string
      at          = string
      baseline    = map(string)
      repeat      = number
      listed      = bool # its sweep is a list of points
      swept       = list(string)
      unmentioned = list(string) # swept, and not used in blueprint.yaml
    }))
    batches = list(list(object({
      at       = string
      keys     = list(string)
      phase    = number
      part     = string
      values   = map(string)
      duration = number
      warmup   = number
      groups   = list(string)
      layouts  = map(map(object({ filesystem = string, raid = string, mount_options = string })))
      fill     = object({ data = string, pattern = string, compress_percent = number, dedupe_percent = number })
      loads = list(object({
        at              = string
        keys            = list(string)
        name            = string
        group           = string
        active          = number # or null
        active_per_node = number # or null
        start           = number
        stagger         = number
        rate            = number
        uses            = string
        workload = object({ # or null, if it uses none of `workloads`
          name  = string, tool = string, file = string, scripts = list(string), settings = map(string)
          flags = list(string), numbers = map(number), texts = map(string)
        })
        headline = list(object({ name = string, metric = string, of = string, lacking = list(string) }))
        expect = list(object({
          at    = string, keys = list(string)
          disks = string, direction = string, action = string, side = string
          from  = number
          to    = number # or null
          bounds = list(object({
            limit  = string # min or max
            value  = number
            figure = object({ name = string, metric = string, of = string, direction = string, lacking = list(string) })
          }))
        }))
      }))
      search = object({
        trials = number # 0 without a search
        rates  = list(number)
        load   = string
        hold = list(object({ # as an item of `expect`
          at     = string, keys = list(string), disks = string, direction = string, action = string, side = string, from = number, to = number
          bounds = list(object({ limit = string, value = number, figure = object({ name = string, metric = string, of = string, direction = string, lacking = list(string) }) }))
        }))
      })
      chains = list(object({
        at     = string, keys = list(string), name = string, after = string
        start  = number, every = number, pause = number, delay = number
        repeat = number, each_node = bool, nodes = list(number)
        links = list(object({
          at      = string, keys = list(string), name = string, do = string, delay = number, wait_for = string
          group   = string, nodes = list(number), member = number, hook = string
          timeout = number, active = number, to = number, disks = string # or null, each of these
        }))
      }))
    })))
  })
}

variable "files" {
  description = "By tool and path, each job file's lines that hold a name or a device; and the errors of reading the files."
  type = object({
    jobs = map(object({
      file     = string
      diskless = bool
      lines    = list(object({ file = string, at = string, pieces = list(string), names = list(string), unclosed = bool }))
    }))
    errors = list(object({ file = string, at = optional(string), say = string, word = optional(string, ""), among = optional(list(string), []) }))
  })
}

variable "params" {
  description = "The params that are in force."
  type        = map(string)
}

variable "groups" {
  description = "Each group's count and nodes. Empty if the groups could not be placed."
  type        = map(object({ count = number, nodes = list(number) }))
}

variable "roles" {
  description = "Each group's disk roles, with the size of one disk."
  type        = map(map(object({ at = string, keys = list(string), count = number, mib = number })))
}

variable "nodes" {
  description = "The names of the cluster's nodes."
  type        = list(string)
}

variable "platform" {
  description = "The platform's name and features."
  type        = object({ name = string, features = set(string) })
}

variable "operator" {
  description = "Whether hcilab stays to carry out actions, and what the operator lets it do."
  type        = object({ present = bool, allow_node_actions = bool, hooks = set(string), powered_nodes = set(string) })
}
