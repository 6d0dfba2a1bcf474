version: "2"
run:
  tests: true
  timeout: 20m
  allow-parallel-runners: true
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, nilerr, unconvert]
  settings:
    errcheck:
      # Output to a terminal or a buffer, and closing what was only read.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (io.ReadCloser).Close]
formatters:
  enable: [gofmt]
