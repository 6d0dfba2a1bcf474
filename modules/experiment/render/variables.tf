variable "blueprint" {
  description = "The blueprint's name, description, accepted findings and text, and the params that are in force."
  type        = object({ name = string, description = string, accept = list(string), text = string, params = map(string) })
}

variable "files" {
  description = "The text of each job file, include and script."
  type        = map(string)
}

variable "nodes" {
  description = "The names of the cluster's nodes."
  type        = list(string)
}

variable "groups" {
  description = "Each group's count, nodes and hardware."
  type = map(object({
    count       = number
    nodes       = list(number)
    cpus        = number
    memory_mib  = number
    kernel_args = list(string)
    disks       = list(object({ role = string, index = number, size_bytes = number, bus = number, target = number, controller = string, storage = string }))
  }))
}

variable "unpinned" {
  description = "The groups that are free to move."
  type        = set(string)
}

variable "schedule" {
  description = "The cases in batches, under the plan's names for their keys, and the order in which they run. A lone run of a case has `repeat` 0, and one with no search `trial` 0."
  type = object({
    order = list(object({ case = number, repeat = number, trial = number }))
    batches = list(list(object({
      phase      = string
      part       = string
      values     = map(string)
      baseline   = map(string)
      duration_s = number
      warmup_s   = number
      layouts    = map(map(object({ filesystem = string, raid = string, mount_options = string })))
      prefill    = object({ groups = list(string), data = string, pattern = string, compress_percent = number, dedupe_percent = number })
      run = list(object({
        name      = string
        group     = string
        active    = number
        at_s      = number
        stagger_s = number
        rate      = number
        headline  = list(string)
        workload = object({
          name  = string, tool = string, file = string, scripts = list(string), settings = map(string)
          flags = list(string), numbers = map(number), texts = map(string)
        })
        expect = list(object({
          metric = string, min = number, max = number
          disks  = string, direction = string, from_s = number, to_s = number, action = string, side = string
        }))
      }))
      search = list(object({ # one at most
        load = string, low = number, high = number
        hold = list(object({ metric = string, min = number, max = number, disks = string, direction = string }))
      }))
      actions = list(object({
        name  = string, do = string, at_s = number, after = string, delay_s = number, wait_for = string, timeout_s = number
        group = string, active = number, nodes = list(number), to = number, disks = string, member = number, hook = string
      }))
    })))
  })
}
