version: "2"
run:
  tests: true
  timeout: 20m
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, unconvert]
  settings:
    errcheck:
      # Output to a terminal or a buffer, and closing what was only read.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (io.ReadCloser).Close]
    # The rooms of docs/architecture.md. Of the project, each may import only what it lists.
    depguard:
      rules:
        leaves:
          list-mode: lax
          files: ["**/internal/{checkup,durable,text,version}/**", "!$test"]
          deny: [{pkg: hcilab/, desc: a leaf knows nothing else}]
        tables:
          list-mode: lax
          files: ["**/internal/{figure,action}/**", "!$test"]
          allow:
            - hcilab/internal/figure/unit
          deny:
            - {pkg: hcilab/, desc: "figure and action know nothing else"}
        record:
          list-mode: lax
          files: ["**/internal/{plan,record,store}/**", "!$test"]
          allow:
            - hcilab/internal/durable
            - hcilab/internal/text
            - hcilab/internal/version
            - hcilab/internal/figure
            - hcilab/internal/action
            - hcilab/internal/plan
            - hcilab/internal/record
            - hcilab/internal/store
            - hcilab/blueprints
          deny:
            - {pkg: hcilab/, desc: "plan, record and store know no tool and no platform"}
        workload:
          list-mode: lax
          files: ["**/internal/workload/**", "!$test"]
          allow:
            - hcilab/internal/durable
            - hcilab/internal/text
            - hcilab/internal/version
            - hcilab/internal/figure
            - hcilab/internal/action
            - hcilab/internal/plan
            - hcilab/internal/record
            - hcilab/internal/store
            - hcilab/internal/workload
          deny:
            - {pkg: hcilab/, desc: "a tool knows no report and no agent"}
        analysis:
          list-mode: lax
          files: ["**/internal/analysis/**", "!$test"]
          allow:
            - hcilab/internal/durable
            - hcilab/internal/text
            - hcilab/internal/version
            - hcilab/internal/figure
            - hcilab/internal/action
            - hcilab/internal/plan
            - hcilab/internal/record
            - hcilab/internal/store
            - hcilab/internal/analysis
            - hcilab/internal/workload$
            - hcilab/internal/workload/tools
          deny:
            - {pkg: hcilab/, desc: "analysis knows no output format"}
        render:
          list-mode: lax
          files: ["**/internal/render/**", "!$test"]
          allow:
            - hcilab/internal/checkup
            - hcilab/internal/durable
            - hcilab/internal/text
            - hcilab/internal/version
            - hcilab/internal/figure
            - hcilab/internal/action
            - hcilab/internal/plan
            - hcilab/internal/analysis/summary
            - hcilab/internal/analysis/compare
            - hcilab/internal/analysis/trend
            - hcilab/internal/analysis/stats
            - hcilab/internal/render
          deny:
            - {pkg: hcilab/, desc: "render knows results, and not the record"}
        agent:
          list-mode: lax
          files: ["**/internal/agent/**", "!$test"]
          allow:
            - hcilab/internal/durable
            - hcilab/internal/text
            - hcilab/internal/version
            - hcilab/internal/figure
            - hcilab/internal/action
            - hcilab/internal/plan
            - hcilab/internal/record
            - hcilab/internal/store
            - hcilab/internal/workload
            - hcilab/internal/analysis
            - hcilab/internal/render
            - hcilab/internal/agent
          deny:
            - {pkg: hcilab/, desc: "the agent knows no platform"}
        platform:
          list-mode: lax
          files: ["**/internal/platform/**", "!$test"]
          allow:
            - hcilab/internal/checkup
            - hcilab/internal/durable
            - hcilab/internal/text
            - hcilab/internal/version
            - hcilab/internal/figure
            - hcilab/internal/action
            - hcilab/internal/plan
            - hcilab/internal/record
            - hcilab/internal/store
            - hcilab/internal/agent
            - hcilab/internal/platform
          deny:
            - {pkg: hcilab/, desc: "a platform knows no analysis"}
        run:
          list-mode: lax
          files: ["**/internal/run/**", "!$test"]
          allow:
            - hcilab/internal/checkup
            - hcilab/internal/durable
            - hcilab/internal/text
            - hcilab/internal/version
            - hcilab/internal/figure
            - hcilab/internal/action
            - hcilab/internal/plan
            - hcilab/internal/record
            - hcilab/internal/store
            - hcilab/internal/workload
            - hcilab/internal/analysis
            - hcilab/internal/render
            - hcilab/internal/agent
            - hcilab/internal/platform
            - hcilab/internal/run
            - hcilab/blueprints
            - hcilab/modules
          deny:
            - {pkg: hcilab/, desc: "run knows no command line"}
            - {pkg: github.com/spf13/, desc: "flags are for cli"}
formatters:
  enable: [gofmt]
