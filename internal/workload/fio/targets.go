package fio

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hcilab/internal/workload"
)

// job is one section as fio gets it: a section of the user's, on its own disks.
type job struct {
	name    string // unique, and safe in a shell and as a file name
	section string // the user's name for it
	origin  int    // the place of that section in the file
	stage   int    // how many stonewalls come before it
	turn    int    // the same, with each link of a chain of wait_for counted too
	volumes []workload.Volume
	// given is the entry's rate for one worker, by direction.
	given [3]float64
	options
}

func (j *job) engine() string {
	if engine := cmp.Or(j.get("ioengine"), "psync"); engine != "aio" {
		return engine
	}
	return "libaio"
}

func (j *job) workers() int { return max(j.number("numjobs", 1), 1) }

// diskless reports whether the job does no I/O, as when it only burns CPU.
func (j *job) diskless() bool { return j.get("ioengine") == "cpuio" }

// role is the role of the job's disks, or empty if they have several.
func (j *job) role() string {
	if len(j.volumes) == 0 || slices.ContainsFunc(j.volumes, func(v workload.Volume) bool { return v.Role != j.volumes[0].Role }) {
		return ""
	}
	return j.volumes[0].Role
}

// pathOptions are those that say where a job's I/O goes.
var pathOptions = []string{"filename", "directory", "opendir"}

// fileShare is how much of a filesystem's free space counts as the whole disk
// for a job's file. The rest is room for copy-on-write filesystems.
const fileShare = "75%"

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// expand gives each section its disks, once for each disk of a role that it names.
func (b *builder) expand(sections []section) error {
	if err := b.mapFixedNames(sections); err != nil {
		return err
	}
	vars := map[string]string{}
	for name, value := range b.spec.Vars {
		vars[name] = forFio(value)
	}
	for _, v := range b.spec.Volumes {
		vars[v.Name()] = v.Path
	}
	stage := 0
	for i, s := range sections {
		if s.on("stonewall") && i > 0 {
			stage++
		}
		copies, err := b.copiesOf(s, vars)
		if err != nil {
			return fmt.Errorf("[%s]: %w", s.name, err)
		}
		for _, j := range copies {
			if err := b.fit(j); err != nil {
				return fmt.Errorf("[%s]: %w", s.name, err)
			}
			j.origin, j.stage = i, stage
			base := j.name
			for n := 2; b.job(j.name) != nil; n++ {
				j.name = fmt.Sprintf("%s.%d", base, n)
			}
			j.keepFileNames(s.name, b.spec.Vars)
			if j.options = j.without("stonewall"); len(b.jobs) > 0 && b.jobs[len(b.jobs)-1].stage != stage {
				j.options = j.with("stonewall", "")
			}
			b.jobs = append(b.jobs, j)
		}
	}
	return nil
}

// fit checks a job, and gives it its disks.
func (b *builder) fit(j *job) error {
	if j.get("numjobs") == "$ncpus" {
		j.options = j.with("numjobs", strconv.Itoa(b.spec.CPUCount()))
	}
	if j.has("numjobs") && j.number("numjobs", 0) < 1 {
		return fmt.Errorf("write numjobs=%s as a plain number, or as $ncpus", j.get("numjobs"))
	}
	if !j.has("zonemode") && j.on("zonesize") {
		b.note("zonemode=strided was added, which is what zonesize meant before fio had zonemode")
		j.options = j.with("zonemode", "strided")
	}
	for _, step := range []func(*job) error{(*job).checkEngine, (*job).checkOptions, b.aim, (*job).checkSpan, b.checkRules} {
		if err := step(j); err != nil {
			return err
		}
	}
	return nil
}

// keepFileNames names the files that fio makes for a job after its section's
// title, as in the user's file, where sections of one title share their files.
func (j *job) keepFileNames(title string, vars map[string]string) {
	title, _ = workload.Substitute(title, vars)
	if title = unsafeInName.ReplaceAllString(title, "_"); title != j.name && j.has("directory") && !j.has("filename") {
		format := cmp.Or(j.get("filename_format"), "$jobname.$jobnum.$filenum")
		j.options = j.with("filename_format", strings.ReplaceAll(format, "$jobname", title))
	}
}

func (b *builder) copiesOf(s section, vars map[string]string) ([]*job, error) {
	var roles []string
	for _, o := range s.options {
		for _, name := range workload.References(o.value) {
			if len(b.spec.Role(name)) > 0 && !slices.Contains(roles, name) {
				roles = append(roles, name)
			}
		}
	}
	if len(roles) > 1 {
		return nil, fmt.Errorf("it names the roles %s; write a section for each", strings.Join(roles, " and "))
	}
	disks := []workload.Volume{{}}
	if len(roles) == 1 {
		disks = b.spec.Role(roles[0])
	}
	var copies []*job
	for _, disk := range disks {
		own := maps.Clone(vars)
		if disk.Role != "" {
			own[disk.Role] = disk.Path
		}
		title := s.name
		if name, ok := s.lookup("name"); ok {
			title = name
		}
		title, err := workload.Substitute(title, b.spec.Vars)
		if err != nil {
			return nil, err
		}
		// The prefix keeps a name from being empty, or from reading as [global].
		j := &job{section: title, name: unsafeInName.ReplaceAllString(title, "_")}
		if j.name == "" || strings.HasPrefix(j.name, "global") {
			j.name = "job_" + j.name
		}
		if len(disks) > 1 {
			j.name += "." + disk.Name()
		}
		for _, o := range s.without("name") {
			if o.value, err = workload.Substitute(o.value, own); err != nil {
				return nil, err
			}
			if strings.ContainsAny(o.value, "\r\n;#") {
				return nil, fmt.Errorf("a param puts a line break, ; or # into %s, which would change the job file", o.key)
			}
			o = canonical(o)
			j.options = j.with(o.key, o.value)
		}
		copies = append(copies, j)
	}
	return copies, nil
}

// mapFixedNames turns each fixed name, such as /dev/sdb, into the ${role_N} that it stands for. It
// comes before roles are filled in, because those are /dev/sdX names too.
func (b *builder) mapFixedNames(sections []section) error {
	filesOf := func(s section) []string {
		if filled, err := workload.Substitute(s.get("filename"), b.spec.Vars); err == nil {
			return strings.Split(filled, ":")
		}
		return strings.Split(s.get("filename"), ":")
	}
	var written []string
	for i, s := range sections {
		if !s.has(pathOptions...) && strings.HasPrefix(s.name, "/dev/") {
			sections[i].options = s.with("filename", s.name) // fio takes a title that names a device for the job's file
		}
		written = append(written, filesOf(sections[i])...)
	}
	fixed, notes, err := b.spec.MapDevices(written)
	if err != nil {
		return err
	}
	b.notes = append(b.notes, notes...)
	for i, s := range sections {
		if !s.has("filename") {
			continue
		}
		names := filesOf(s)
		for k, name := range names {
			if v, ok := fixed[name]; ok {
				names[k] = "${" + v.Name() + "}"
			}
		}
		sections[i].options = s.with("filename", strings.Join(names, ":"))
	}
	return nil
}

// aim finds a job's volumes, and makes sure that it cannot leave them.
func (b *builder) aim(j *job) error {
	switch {
	case j.diskless():
		j.options = j.without(pathOptions...)
		return nil
	case j.has("read_iolog", "replay_redirect"):
		return errors.New("replaying an I/O log is not supported, since a log can name any disk")
	case !j.has(pathOptions...):
		return errors.New("it names no disk, so fio would write to the boot disk; add filename=${ROLE}")
	case j.has("filename_format") && !filepath.IsLocal(j.get("filename_format")):
		return errors.New("filename_format must stay inside the job's directory")
	}
	for _, key := range []string{"directory", "opendir"} {
		if !j.has(key) {
			continue
		}
		for dir := range strings.SplitSeq(j.get(key), ":") {
			v, ok := b.volumeOf(dir)
			if !ok || !v.Mounted {
				return fmt.Errorf("%s=%s is not on a data disk's filesystem; use ${ROLE} of a role that has a filesystem", key, dir)
			}
			j.volumes = append(j.volumes, v)
		}
	}
	if !j.has("filename") {
		return nil
	}
	names := strings.FieldsFunc(j.get("filename"), func(r rune) bool { return r == ':' })
	if len(names) == 0 {
		return errors.New("filename is empty; write filename=${ROLE}")
	}
	for i, name := range names {
		if j.has("directory") {
			if !filepath.IsLocal(name) {
				return fmt.Errorf("filename=%s must be a plain name beside directory", name)
			}
			continue
		}
		v, ok := b.volumeOf(name)
		if !ok {
			return fmt.Errorf("filename=%s is not a data disk, and may be on the boot disk; use ${ROLE}, ${ROLE_0} or /dev/sdb onwards", name)
		}
		if names[i] = filepath.Clean(name); v.Mounted && names[i] == v.Path {
			names[i] = filepath.Join(v.Path, "fio.data")
		}
		j.volumes = append(j.volumes, v)
	}
	j.options = j.with("filename", strings.Join(names, ":"))
	return nil
}

func (b *builder) volumeOf(path string) (workload.Volume, bool) {
	path = filepath.Clean(path)
	for _, v := range b.spec.Volumes {
		if path == v.Path || (v.Mounted && strings.HasPrefix(path, v.Path+"/")) {
			return v, true
		}
	}
	return workload.Volume{}, false
}

func (j *job) capacity() (total int64) {
	for _, v := range j.volumes {
		total += v.SizeBytes
	}
	return total
}

// checkSpan gives a file on a filesystem a size, and refuses a span beyond the
// disk, where continue_on_error would count failed I/O instead of stopping.
func (j *job) checkSpan() error {
	if j.diskless() {
		return nil
	}
	if j.volumes[0].Mounted && !j.has("directory", "opendir") {
		if !j.has("size", "filesize") {
			j.options = j.with("size", "100%")
		}
		if strings.HasSuffix(j.get("size"), "%") {
			whole, _ := bytesOf(fileShare, j.capacity())
			size, _ := bytesOf(j.get("size"), whole)
			j.options = j.with("size", strconv.FormatInt(size>>20, 10)+"M")
		}
		if !j.has("overwrite", "create_on_open", "unlink", "file_append", "fallocate") {
			// The file is then written out before the step, not extended during it.
			j.options = j.with("overwrite", "1")
		}
	}
	size, _ := bytesOf(j.get("size"), 0)
	offset, _ := bytesOf(j.get("offset"), 0)
	if j.has("directory") && !j.has("opendir") && !j.on("fill_device") {
		if size == 0 && !j.has("filesize") && !keyword.MatchString(j.get("size")) {
			return errors.New("fio cannot tell how large to make its files; add size= or filesize=, in bytes")
		}
		if !j.has("filename", "filename_format") {
			each, _ := bytesOf(j.get("filesize"), 0)
			size = cmp.Or(each*int64(j.number("nrfiles", 1)), size) * int64(j.workers()) // each worker has its own
		}
	}
	if size+offset > j.capacity() {
		return fmt.Errorf("it spans %d MiB and disk %s has %d MiB; make the disk larger or the job's size smaller", (size+offset)>>20, j.volumes[0].Name(), j.capacity()>>20)
	}
	for _, v := range j.volumes {
		first, _ := bytesOf(j.get("offset"), v.SizeBytes)
		step, _ := bytesOf(j.get("offset_increment"), v.SizeBytes)
		if last := first + step*int64(j.workers()-1); last >= v.SizeBytes {
			return fmt.Errorf("a worker starts at %d MiB and disk %s has %d MiB; make the disk larger, or offset and offset_increment smaller", last>>20, v.Name(), v.SizeBytes>>20)
		}
	}
	return nil
}
