# The module's outputs and guards. test/planner checks the plan and the wording of each refusal.

variables {
  blueprint = "tests/colocation"
  nodes     = ["a", "b", "c", "d"]
  store     = { endpoint = "http://127.0.0.1:8333", bucket = "results", access_key = "lab", secret_key = "secret" }
}

run "placement_is_known_at_plan_time" {
  command = plan

  assert {
    condition     = { for name, vm in output.vms : name => vm.node } == { oltp-0 = "b", dss-0 = "a", dss-1 = "c", dss-2 = "d", dss-3 = "a", dss-4 = "c" }
    error_message = "dss must be dealt round-robin over the nodes that oltp leaves."
  }
  assert {
    condition     = jsonencode(output.groups.dss) == jsonencode({ anti_affinity = ["oltp"], nodes = ["a", "c", "d"], vms = ["dss-0", "dss-1", "dss-2", "dss-3", "dss-4"] })
    error_message = "The groups output is wrong."
  }
  assert {
    condition     = output.vms.oltp-0.memory_mib == 3815 && output.vms.oltp-0.disks[0].size_bytes == 30518 * 1048576 && output.vms.dss-0.disks[0].size_bytes == 3414 * 1048576
    error_message = "Sizes must round up to whole MiB."
  }
  assert {
    condition     = [for disk in output.vms.oltp-0.disks : "${disk.role}_${disk.index} ${disk.bus}:${disk.target}"] == ["data_0 0:1", "data_1 0:2", "data_2 0:3", "data_3 0:4", "log_0 0:5"]
    error_message = "Disks must follow the boot disk, by role and then by index."
  }
  assert {
    condition     = output.footprint.nodes.a == { vms = 2, vcpus = 4, memory_mib = 4096, disk_bytes = 6 * 3414 * 1048576 } && output.footprint.nodes.d.vms == 1 && output.footprint.vms == 6
    error_message = "The footprint is wrong."
  }
}

run "disks_are_dealt_over_controllers" {
  command = plan

  variables {
    params = { size = "32GiB", count = "2" }
    scsi   = { controllers = 2, max_target = 3, reserved_targets = [1], size_step_mib = 1024 }
  }

  assert {
    condition     = [for disk in output.vms.oltp-0.disks : "${disk.bus}:${disk.target}"] == ["0:2", "1:0", "0:3", "1:2", "1:3"]
    error_message = "Disks must take every free address, and neither the boot disk's nor a reserved one."
  }
  assert {
    condition     = output.vms.dss-0.disks[0].size_bytes == 4096 * 1048576
    error_message = "A share of total_size must round up to the platform's step."
  }
  assert {
    condition     = output.groups.dss.nodes == ["a", "c"]
    error_message = "A group must list only the nodes that it uses."
  }
}

run "too_many_disks" {
  command = plan

  variables {
    scsi = { max_target = 4 }
  }

  expect_failures = [terraform_data.blueprint]
}

run "bad_inputs" {
  command = plan

  variables {
    nodes    = ["a", "a"]
    ssh_keys = ["~/.ssh/id_ed25519.pub"]
    scsi     = { controllers = 0 }
  }

  expect_failures = [var.nodes, var.ssh_keys, var.scsi]
}

run "smoke" {
  variables {
    blueprint   = "../../blueprints/smoke/"
    params_file = "../../blueprints/smoke/small.yaml"
  }

  assert {
    condition     = can(regex("^smoke-[0-9]{8}-[0-9]{6}-${output.fleet_id}$", output.run_id))
    error_message = "The run id is misspelt."
  }
  assert {
    condition     = strcontains(output.user_data, output.plan_gz) && output.footprint.least_time == "39s"
    error_message = "The user-data must hold the plan."
  }
}
