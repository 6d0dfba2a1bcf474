package fio

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"hcilab/internal/record"
	"hcilab/internal/workload"
	"hcilab/internal/workload/process"
	. "hcilab/internal/workload/workloadtest"
)

// counted is two workers that do exactly 150 reads each, in 1.5 s.
const counted = "[a]\nioengine=null\nsize=1g\nnumber_ios=150\nrate_iops=100\nnumjobs=2\n"

func runFio(t *testing.T, job string, args ...string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "a.fio")
	if err := os.WriteFile(file, []byte(job), 0o644); err != nil {
		t.Fatal(err)
	}
	out, err := process.Output(t.Context(), "fio", append(args, file)...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func parseText(t *testing.T, text string) ([]record.Total, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "out.json")
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return New().Parse(file)
}

func requireOps(t *testing.T, name, text string, want uint64) []record.Total {
	t.Helper()
	totals, err := parseText(t, text)
	var ops uint64
	for _, total := range totals {
		ops += total.Ops
	}
	if err != nil || ops != want {
		t.Fatalf("%s: %d operations, want %d (%v)", name, ops, want, err)
	}
	return totals
}

func TestParseOutputAsPeopleKeepIt(t *testing.T) {
	Slow(t)
	dumps := runFio(t, counted, "--output-format=json+", "--status-interval=1")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(dumps)
	for name, text := range map[string]string{
		"status dumps": dumps, "notices": "note: {both} engines\n" + dumps + "fio: done\n",
		"Windows": "\ufeff" + strings.ReplaceAll(dumps, "\n", "\r\n"), "PowerShell": wide,
	} {
		if total := requireOps(t, name, text, 300)[0]; total.Latency.Count() != 150 || !total.CompletionOnly || total.Direction != record.Read {
			t.Errorf("%s: %+v", name, total)
		}
	}
	if total := requireOps(t, "no bins", runFio(t, counted, "--output-format=normal,json"), 300)[0]; total.Latency != nil || total.MeanNs == 0 {
		t.Errorf("without bins: %+v", total)
	}
	for want, text := range map[string]string{
		"cut off":              dumps[:len(dumps)-40],
		"several fio runs":     dumps + runFio(t, "[b]\nioengine=null\nsize=8k\nnumjobs=2", "--output-format=json"),
		"--output-format=json": runFio(t, "[b]\nioengine=null\nsize=8k"),
	} {
		if _, err := parseText(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "out.json") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := parseText(t, `{"jobs": []}`); !errors.Is(err, workload.ErrForeign) {
		t.Errorf("foreign JSON: %v", err)
	}
}

func TestParseOldOutput(t *testing.T) {
	total := requireOps(t, "2.x", `{"fio version": "fio-2.16", "jobs": [{"jobname": "a", "read":
		{"bw": 400, "iops": 100, "runtime": 2000, "total_ios": 200, "lat": {"mean": 250.5, "max": 900}, "clat": {"bins": {"0": 1, "FIO_IO_U_PLAT_BITS": 6}}}}]}`, 200)[0]
	if total.BytesPerS != 409600 || total.MeanNs != 250500 || total.Latency != nil {
		t.Errorf("%+v", total)
	}
}

func TestParseClientOutput(t *testing.T) {
	Slow(t)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := fmt.Sprintf("127.0.0.1,%d", free.Addr().(*net.TCPAddr).Port)
	if err := free.Close(); err != nil {
		t.Fatal(err)
	}
	server := exec.CommandContext(t.Context(), "fio", "--server=ip:"+address)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for try := 0; ; try++ {
		if c, err := net.Dial("tcp", free.Addr().String()); err == nil && c.Close() == nil {
			break
		} else if try > 600 {
			t.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
	for name, job := range map[string]string{"workers apart": counted, "as a group": counted + "group_reporting\n"} {
		requireOps(t, name, runFio(t, job, "--client="+address, "--output-format=json+", "--status-interval=1"), 300)
	}
}
