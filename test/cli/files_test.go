package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"hcilab/internal/analysis/summary"
	"hcilab/internal/testenv"
)

func sample(t *testing.T, name string) string {
	if os.Getenv("HCILAB_SAMPLES") == "" {
		testenv.Skip(t, "the public samples: HCILAB_SAMPLES is not set")
	}
	return filepath.Join(os.Getenv("HCILAB_SAMPLES"), name)
}

func TestUSLOfASpreadsheet(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	// Amdahl's law, with alpha 0.25 and gamma 10.5.
	sh.write("sweep.csv", "\ufeffMessung;\r\nBenutzer;Durchsatz\r\n1;10,5\r\n2;16,8\r\n3;21\r\n4;24\r\n7;29,4\r\n")
	fit := decode[object](t, sh.run(0, "usl", "--json", "sweep.csv").out)
	require.InDelta(t, 0.25, fit["alpha"], 1e-6)
	require.InDelta(t, 10.5, fit["gamma"], 1e-6)
	require.Contains(t, fit, "peak_n")
	require.Nil(t, fit["peak_n"])
	sh.write("cut.csv", "n,x\n1,10\n2,19\n4,")
	require.Contains(t, sh.run(2, "usl", "cut.csv").err, "cut.csv: line 4")
}

func TestUSLOfThePublishedTable(t *testing.T) {
	t.Parallel()
	require.Regexp(t, `(?s)0\.0277285.*0\.00010436.*89\.995.*96\.52`, newShell(t).run(0, "usl", sample(t, "usl/specsdm91.csv")).out)
}

func TestSummarizeThePublishedVdbenchRun(t *testing.T) {
	t.Parallel()
	rows := decode[summary.Summary](t, newShell(t).run(0, "summarize", "--json", sample(t, "vdbench-5.04.01")).out).Results
	require.Len(t, rows, 3)
	for i, want := range [][2]float64{{50.0169, 5.3952}, {212.4237, 9.4001}, {310.0508, 6.4390}} {
		require.InEpsilon(t, want[0], *rows[i].IOPS, 1e-4)
		require.InEpsilon(t, want[1], *rows[i].Latency.Mean, 1e-4)
	}
}

func TestSummarizeFio(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	for name, args := range map[string][]string{
		"a.json":     {"--size=400k", "--output-format=json+"},
		"b.json":     {"--size=1200k", "--output-format=json+"},
		"plain.json": {"--size=400k", "--output-format=json"},
	} {
		out, err := exec.CommandContext(t.Context(), "fio", append(args, "--name=job", "--ioengine=null", "--bs=4k", "--rate_iops=5000")...).Output()
		require.NoError(t, err)
		sh.write(name, "note: a notice\n"+string(out)+"fio: another\n")
	}
	merged := func(paths ...string) summary.Row {
		rows := decode[summary.Summary](t, sh.run(0, append([]string{"summarize", "--json", "--together"}, paths...)...).out).Results
		require.Len(t, rows, 1)
		return rows[0]
	}
	both := merged("a.json", "b.json")
	require.Equal(t, []any{"job", 2, uint64(400)}, []any{both.Name, both.VMs, both.Ops})
	require.InEpsilon(t, *merged("a.json").IOPS+*merged("b.json").IOPS, *both.IOPS, 1e-4)
	require.NotNil(t, both.Service.P99)
	require.Nil(t, merged("a.json", "plain.json").Service.P99)
	require.Contains(t, sh.run(0, "summarize", "--together", "a.json", "plain.json").out, "unavailable")

	sh.write("cut.json", sh.read("a.json")[:2000])
	sh.write("notes.txt", "nothing to see\n")
	sh.write("empty.json", "")
	for path, cause := range map[string]string{"cut.json": "cut off", "notes.txt": "not fio's", "empty.json": "empty", "gone.json": "no such file", "./a.json": "twice"} {
		said := sh.run(2, "summarize", "a.json", path)
		require.Empty(t, said.out)
		require.Contains(t, said.err, path)
		require.Contains(t, said.err, cause)
	}
}

func TestUSLRefusesWhatIsPastALimit(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	require.Contains(t, sh.run(2, "usl", "/dev/zero").err, "limit of 4 MiB")
	sh.write("huge.csv", "users,tps\n1,10\n2,1e308\n4,30\n8,40\n")
	require.Contains(t, sh.run(2, "usl", "huge.csv").err, "line 3")
}

func TestUsage(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.secret = "never-in-help"
	for _, command := range []string{"runs", "watch", "fetch", "stop", "report", "compare", "export", "summarize", "usl", "new", "wait", "handover", "restore"} {
		help := sh.with(`HCILAB_STORE={"secret_key": "never-in-help"}`).run(0, command, "--help").out
		require.Contains(t, help, "Examples:")
		if command != "wait" && command != "handover" && command != "restore" {
			require.Contains(t, help, "--json")
		}
	}
	require.Contains(t, sh.run(0, "completion", "bash").out, "__start_hcilab")
	for fix, args := range map[string][]string{
		"Did you mean":          {"reprot"},
		"hcilab runs --help":    {"runs", "--lable", "a"},
		"hcilab export RUN DIR": {"export", "latest"},
		"--store":               {"report"},
		"junit":                 {"report", "--format", "pdf"},
		"add --format":          {"report", "-o", "report.pdf"},
		"a percentage":          {"compare", "a", "b", "--fail-on-regression", "NaN"},
		"hcilab watch":          {"wait"},
	} {
		require.Contains(t, sh.run(2, args...).err, fix)
	}
}
