output "shortages" {
  description = "What the fleet lacks, in words."
  value = concat(
    [
      for node, host in var.hosts : format(
        "The VMs on %s need %d MiB of memory, and it has %d MiB beside its other VMs and its controller VM. Use fewer or smaller VMs, or correct cvm_memory_gib.",
        node, host.need / pow(1024, 2), floor(local.free_memory[node] / pow(1024, 2)),
      ) if host.need > local.free_memory[node]
    ],
    [
      for demand in local.demands : format(
        "The data disks in %s need %.1f GiB with their copies, and %.1f GiB can be spared. Use fewer or smaller disks, or make room.",
        demand.of, demand.need / pow(1024, 3), demand.free / pow(1024, 3),
      ) if demand.need > demand.free
    ],
  )
}
