# The hooks use the project's pinned tools, so they agree with `make lint`.
repos:
  - repo: local
    hooks:
      - id: hcl
        name: Terraform and Packer
        entry: scripts/lint hcl
        language: system
        files: \.(tf|hcl)$
        pass_filenames: false
      - id: shell
        name: shell and workflows
        entry: scripts/lint shell
        language: system
        types_or: [shell, yaml]
        pass_filenames: false
      - id: go
        name: Go
        entry: scripts/lint go
        language: system
        types: [go]
        pass_filenames: false
