package setup

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hcilab/internal/testenv"
)

// machine lacks xorriso and fio, and has only the named package manager: a
// stand-in that records its calls and, if it works, makes the programs appear.
func machine(t *testing.T, manager string, works bool) (env []string, log string) {
	t.Helper()
	bin := pathWithout(t, "xorriso", "fio", "apt-get", "dnf", "sudo", "systemctl")
	log = filepath.Join(t.TempDir(), "calls")
	write(t, filepath.Join(bin, "sudo"), "#!/bin/sh\nexec \"$@\"\n")
	write(t, filepath.Join(bin, "systemctl"), "#!/bin/sh\n")
	body := "#!/bin/sh\necho \"$*\" >>" + log + "\n"
	if works {
		body += "for name; do case $name in xorriso|fio) ln -s /bin/true " + bin + "/$name;; esac; done\n"
	}
	if manager != "" {
		write(t, filepath.Join(bin, manager), body)
	}
	return []string{"PATH=" + bin}, log
}

func TestOnlyMissingPackagesAreInstalled(t *testing.T) {
	for _, manager := range []string{"apt-get", "dnf"} {
		t.Run(manager, func(t *testing.T) {
			env, log := machine(t, manager, true)
			got := run(script(t, env, "install-system", "run"))
			require.Zero(t, got.code, got.stderr)
			assert.Contains(t, got.stderr, "installing xorriso (")
			assert.Regexp(t, `install( --\S+)+ xorriso\n$`, read(t, log))

			require.NoError(t, os.Remove(log))
			assert.Equal(t, outcome{}, run(script(t, env, "install-system", "run")))
			assert.NoFileExists(t, log)

			run(script(t, env, "install-system", "test"))
			assert.Contains(t, strings.Fields(read(t, log)), "fio")
		})
	}
}

func TestWhatCannotBeInstalledIsNamed(t *testing.T) {
	for manager, message := range map[string]string{"": "neither apt nor dnf", "dnf": "still missing"} {
		env, _ := machine(t, manager, false)
		got := run(script(t, env, "install-system"))
		assert.Equal(t, 1, got.code)
		assert.Regexp(t, message+".*: xorriso", got.stderr)
	}
	assert.Equal(t, 2, run(script(t, nil, "install-system", "everything")).code)
}

func TestTheAcceleratorCanBeChosen(t *testing.T) {
	for _, choice := range []string{"kvm", "tcg"} {
		assert.Equal(t, outcome{stdout: choice + "\n"}, run(script(t, []string{"HCILAB_ACCELERATOR=" + choice}, "accelerator")))
	}
	got := run(script(t, []string{"HCILAB_ACCELERATOR=fast"}, "accelerator"))
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stderr, "kvm or tcg")
}

func TestKVMIsChosenOnlyIfTheProbeFinishes(t *testing.T) {
	if err := exec.CommandContext(t.Context(), "sh", "-c", "test -r /dev/kvm -a -w /dev/kvm").Run(); err != nil {
		testenv.Skip(t, "the KVM probe: /dev/kvm cannot be opened")
	}
	var probe string
	for ending, want := range map[string]string{"exit 33": "kvm\n", "exit 1": "tcg\n", "exec sleep 600": "tcg\n"} {
		bin := t.TempDir()
		probe = filepath.Join(bin, "probe.img")
		write(t, filepath.Join(bin, "qemu-system-x86_64"), `#!/bin/bash
			echo >>"$0.calls"; drive=${!#}; drive=${drive#file=}; cp "${drive%,*}" `+probe+"\n"+ending+"\n")
		env := []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HCILAB_CACHE=" + t.TempDir(), "HCILAB_ACCELERATOR="}
		for range 2 {
			assert.Equal(t, outcome{stdout: want}, run(script(t, env, "accelerator")), ending)
		}
		assert.Equal(t, "\n", read(t, filepath.Join(bin, "qemu-system-x86_64.calls")), "the answer is cached")
	}

	// On a CPU that works, the probe's boot sector does end with that status.
	got := run(exec.CommandContext(t.Context(), "timeout", "600", "qemu-system-x86_64", "-accel", "tcg", "-nodefaults",
		"-display", "none", "-device", "isa-debug-exit,iobase=0xf4", "-drive", "format=raw,file="+probe))
	assert.Equal(t, 33, got.code, got.stderr)
}
