package fio

import (
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "hcilab/internal/workload/workloadtest"
)

func TestTheTableHasEveryOptionOfThisFio(t *testing.T) {
	version, err := exec.Command("fio", "--version").Output()
	Must(t, err)
	minor, _ := strconv.Atoi(regexp.MustCompile(`^fio-3\.(\d+)|`).FindStringSubmatch(string(version))[1])
	listed, _ := exec.Command("fio", "--cmdhelp").Output() // its exit code says nothing
	names := regexp.MustCompile(`(?m)^\s*([a-z][\w-]+)\s*:`).FindAllStringSubmatch(string(listed), -1)
	var unknown []string
	for _, m := range names {
		if _, ok := syntaxes[""][canonical(option{key: m[1]}).key]; !ok {
			unknown = append(unknown, m[1])
		}
	}
	// A later fio than the image's has a few more.
	if len(names) < 200 || (minor <= 39 && len(unknown) > 0) || len(unknown) > 20 {
		t.Errorf("of the %d options of %s, options.txt lacks %s", len(names), strings.TrimSpace(string(version)), unknown)
	}
}

func TestTheGuestsFioHasTheLastWord(t *testing.T) {
	t.Parallel()
	spec := guestSpec("[a]\nfilename=${data}\n[b]\ndirectory=${files}\nsize=1m")
	Must(t, Tool{}.Probe(t.Context(), spec))
	spec = guestSpec("[a]\nfilename=${data}\nbuffer_pattern=0xZ\"")
	Fails(t, Tool{}.Probe(t.Context(), spec), "buffer_pattern")
}
