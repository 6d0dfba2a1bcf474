package fio

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// generator writes one job file twice: as a user gives it to the agent, and as
// that user would write it for plain fio, with a section for each disk of a role.
// Both name the disks ${data_0}, ${data_1} and ${files_0}, or by a fixed name.
type generator struct {
	*rand.Rand
	// seeded says that the file has its own randseed, so that random choices are the same in both runs.
	seeded bool
	// disks are the spellings of the two raw disks.
	disks        [2]string
	agent, plain strings.Builder
}

func (g *generator) one(choices ...string) string { return choices[g.IntN(len(choices))] }

// perhaps gives one of the choices once in n times.
func (g *generator) perhaps(n int, choices ...string) string {
	if g.IntN(n) > 0 {
		return ""
	}
	return g.one(choices...) + "\n"
}

// work gives lines that shape the I/O, with aliases, repeats and values for one direction.
func (g *generator) work() string {
	lines := g.perhaps(2, "rw=write", "readwrite=randwrite", "rw=randread", "rw=read:4k", "rw=write\nrw=read") +
		g.perhaps(2, "bs=8k", "blocksize=16k", "bs=0x2000") +
		g.perhaps(4, "offset=64k", "fileoffset=128K ; a comment") + g.perhaps(5, "numjobs=2", "numjobs=2\noffset_increment=128k") +
		g.perhaps(5, "loops=2") + g.perhaps(4, "ioengine=libaio\niodepth=4", "ioengine=sync", "direct=1\nbuffered=1") +
		g.perhaps(4, "group_reporting", "new_group", "gtod_reduce=1", "thread=0", "fsync=4")
	// With sizes that differ by direction, even the number of fio's random operations depends on its seed.
	if g.seeded {
		lines += g.perhaps(2, "bs=,8k", "bs=16k,") + g.perhaps(3, "rw=randrw\nrwmixwrite=30", "rw=rw\nrwmixwrite=10\nrwmixread=20", "rw=randwrite\nnorandommap") +
			g.perhaps(4, "bssplit=4k/50:8k/50", "bsrange=4k-16k") + g.perhaps(5, "number_ios=5", "io_limit=32k") +
			g.perhaps(6, "kb_base=1000\nbs=8KiB\nsize=64KiB\noffset=0")
	}
	return lines
}

func (g *generator) both(text string) {
	g.agent.WriteString(text)
	g.plain.WriteString(text)
}

func generate(seed uint64) (agent, plain string) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.seeded = g.IntN(2) == 0
	g.disks = [][2]string{{"${data_0}", "${data_1}"}, {"/dev/sdb", "/dev/sdd"}, {"/dev/nvme0n2", "/dev/nvme0n10"}}[g.IntN(3)]
	a, b := "filename="+g.disks[0], "filename="+g.disks[1]
	inherited := g.perhaps(4, a, a+"\n"+b)
	g.both("[global]\nsize=128k\n" + inherited + g.perhaps(5, "name=ignored", "stonewall") + g.work())
	if g.seeded {
		g.both("randseed=7\n")
	}
	// Fixed names get the disks by their order, so the file must have both.
	g.both(fmt.Sprintf("[first]\n%s\n%s\nwrite_iolog=${files_0}/first.log\n", b, a))
	awaitable, perDisk := "first", false
	for i := range 1 + g.IntN(3) {
		if g.IntN(5) == 0 {
			g.both("[global]\n" + g.work())
		}
		name := fmt.Sprint("job", i)
		lines := g.perhaps(4, "stonewall", "wait_for_previous") + g.work()
		waits := g.IntN(3) == 0
		if g.IntN(3) == 0 && inherited == "" {
			g.role(name, lines, awaitable, waits, perDisk)
			awaitable, perDisk = name, true
			continue
		}
		if waits && !perDisk {
			lines += "wait_for=" + awaitable + "\n"
		}
		where := g.one(a, b, a+":"+b[len("filename="):], b+"\n"+a, "directory=${files_0}\nnrfiles=2", "filename=own\ndirectory=${files_0}")
		if inherited != "" {
			where = g.one(b, "", "nrfiles=1")
		}
		// fio gives name= to the first worker only, and the agent to all.
		title := name
		if g.IntN(2) == 0 && !strings.Contains(g.agent.String()+lines, "numjobs") {
			title, lines = "shared", lines+"name="+name+"\n"
		}
		g.both(fmt.Sprintf("[%s]\n%s\n%swrite_iolog=${files_0}/%s.log\n", title, where, lines, name))
		awaitable, perDisk = name, false
	}
	return g.agent.String(), g.plain.String()
}

// role writes a section that runs once for each disk.
func (g *generator) role(name, lines, awaited string, waits, perDisk bool) {
	section := func(title, disk, awaited string) string {
		text := fmt.Sprintf("[%s]\nfilename=%s\n%swrite_iolog=%[2]s-%[4]s.log\n", title, disk, lines, name)
		if waits {
			text += "wait_for=" + awaited + "\n"
		}
		return text
	}
	g.agent.WriteString(section(name, "${data}", awaited))
	for i, disk := range []string{"data_0", "data_1"} {
		own := awaited
		if perDisk {
			own += "." + disk
		}
		g.plain.WriteString(section(name+"."+disk, "${"+disk+"}", own))
		if i > 0 {
			g.plain.WriteString("stonewall=0\n")
		}
	}
}
