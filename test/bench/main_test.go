// Package bench_test measures the harness itself, for make bench. It has no
// tests: a missed target is reported, and fails nothing. See docs/performance.md.
package bench_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"testing"

	"hcilab/test/lab"
)

type figure struct {
	Name   string  `json:"name"`
	Value  float64 `json:"value"`
	Target float64 `json:"target"`
	Met    bool    `json:"met"`
	// Detail gives the measurements behind the value.
	Detail string `json:"detail,omitempty"`
}

var figures []figure

// atMost records a figure whose target is an upper bound.
func atMost(name string, value, target float64, format string, args ...any) {
	figures = append(figures, figure{name, math.Round(value*1000) / 1000, target, value <= target, fmt.Sprintf(format, args...)})
}

func TestMain(m *testing.M) {
	code := m.Run()
	for _, f := range figures {
		fmt.Printf("%-15s %8.3f  target %-5g %-6s %s\n", f.Name, f.Value, f.Target, map[bool]string{true: "met", false: "MISSED"}[f.Met], f.Detail)
	}
	if len(figures) > 0 {
		data, err := json.MarshalIndent(figures, "", "  ")
		if err = errors.Join(err, os.MkdirAll(lab.Root("results"), 0o755), os.WriteFile(lab.Root("results", "bench.json"), append(data, '\n'), 0o644)); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// run runs a program to its end, and gives its standard output.
func run(b *testing.B, dir, program string, args ...string) []byte {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		b.Fatalf("%s: %v\n%s%s", program, err, out, failed.Stderr)
	}
	check(b, err)
	return out
}

func BenchmarkBoot(b *testing.B) {
	var f figure
	check(b, json.Unmarshal(run(b, lab.Root(), lab.Root("scripts", "bench-boot")), &f))
	figures = append(figures, f)
}
