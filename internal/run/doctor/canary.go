package doctor

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"hcilab/internal/checkup"
	"hcilab/internal/figure/unit"
	"hcilab/internal/platform"
	"hcilab/internal/platform/drivers"
	"hcilab/internal/record"
	"hcilab/internal/run/engine"
	"hcilab/internal/store"
)

// canary runs a blueprint of one VM through the root's own configuration, so that what it proves is the real way.
type canary struct {
	say    func(string)
	root   config
	module string
	site   *Site
}

// ownCall matches a module that the root calls itself. Only such a call can be given other inputs.
var ownCall = regexp.MustCompile(`^module\.([\w-]+)(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?\.$`)

var proofs = []checkup.Probe{{Name: "canary-address"}, {Name: "canary-store"}, {Name: "canary-disk"}}

// folder holds the canary's state. It outlives an hcilab that is killed, so that the next can remove the VM.
func (c canary) folder() string {
	return filepath.Join(c.root.DataDir(), "hcilab", fmt.Sprintf("canary-%.4x", sha256.Sum256([]byte(c.module))))
}

func (c canary) target() string { return "-target=" + strings.TrimSuffix(c.module, ".") }

func (c canary) abandoned() []checkup.Check {
	if _, err := os.Stat(c.folder()); err != nil {
		return nil
	}
	return []checkup.Check{{Name: "canary", Outcome: checkup.Warning, Seen: "an earlier canary has not been removed", Fix: "`hcilab doctor --canary` removes it first."}}
}

// fly gives the check "canary", which is about making the VM and removing it, and the three proofs.
func (c canary) fly(ctx context.Context) []checkup.Check {
	var n checkup.Notes
	proved := c.flight(ctx, &n)
	if proved == nil {
		proved = checkup.Skip("no VM was booted", "See canary.", proofs...)
	}
	return append([]checkup.Check{n.Check("canary")}, proved...)
}

func (c canary) flight(ctx context.Context, n *checkup.Notes) (proved []checkup.Check) {
	const bySmoke = "Apply the blueprint smoke in its place."
	call, folder := ownCall.FindStringSubmatch(c.module), c.folder()
	if call == nil {
		n.Add(checkup.Unknown, "the root does not call the platform's module itself", bySmoke)
		return nil
	} else if c.site.Order.FirstAddress.IsValid() && len(c.site.residents(ctx)) > 0 {
		n.Add(checkup.Unknown, "the standing fleet has the static address that the canary would take", "Destroy that fleet first.")
		return nil
	}
	lock := flock.New(folder + ".lock")
	twin, err := c.root.twin(ctx, folder)
	if err = errors.Join(err, os.MkdirAll(filepath.Dir(folder), 0o700)); err == nil {
		if free, failure := lock.TryLock(); !free {
			err = errors.Join(failure, errors.New("another hcilab has a canary of this root"))
		}
	}
	if err != nil {
		n.Add(checkup.Unknown, err.Error(), "Mend that, and try again.")
		return nil
	}
	defer lock.Unlock() //nolint:errcheck // the lock ends with the process anyway
	if !c.remove(ctx, twin, n) {
		return nil
	}
	var made *Site
	defer func() {
		if c.remove(ctx, twin, n) && made != nil {
			for _, vm := range made.residents(context.WithoutCancel(ctx)) {
				n.Add(checkup.Failed, fmt.Sprintf("the VM %q never got into Terraform's state", vm.Name), "Delete it in the platform's console.")
			}
		}
	}()

	var p planned
	if err = twin.furnish(ctx, c.root, folder, call[1], c.inputs()); err == nil {
		if p, err = twin.plan(ctx, folder, c.target()); err == nil {
			err = p.onlyMakes(c.module)
		}
	}
	if err != nil {
		n.Add(checkup.Unknown, "the canary cannot be planned: "+err.Error(), bySmoke)
		return nil
	}
	c.say("Making the canary VM.")
	booted := false
	hush := context.AfterFunc(ctx, func() { c.say("Interrupted. What is being made must first be whole, and is then removed.") })
	failure := twin.Apply(ctx, folder, func(e engine.Event) {
		if e.Begins(c.module + "module.wait.terraform_data.run") {
			booted = true
			c.say("Waiting for it to reach the store.")
		}
	})
	hush()
	made, runID, err := twin.described(context.WithoutCancel(ctx))
	switch {
	case !booted && failure != nil:
		n.Add(checkup.Failed, "the VM was not made: "+engine.LastWords(failure), "Mend that, as apply would meet it too.")
		return nil
	case err != nil:
		n.Add(checkup.Unknown, err.Error(), bySmoke)
		return nil
	}
	n.Well("one VM was made on %s, and removed", made.Order.Plan.Nodes[0])
	proved = made.secrets().hide(made.prove(ctx, runID, failure))
	if failure != nil && len(checkup.With(checkup.Failed, proved)) == 0 {
		n.Add(checkup.Failed, "its run failed: "+engine.LastWords(failure), "Mend that, as apply would meet it too.")
	}
	return proved
}

// inputs keep all that the canary writes on this machine in its own folder.
func (c canary) inputs() map[string]any {
	inputs := map[string]any{
		"blueprint": ".terraform/canary", "params": struct{}{}, "params_file": nil, "run_label": "canary",
		"keep_fleet": false, "wait": true, "results_dir": ".terraform/results",
	}
	if c.site.BuiltIn || c.site.Order.Config.Kind == "local" {
		inputs["work_dir"] = ".terraform/work"
	}
	if program, err := os.Executable(); err == nil {
		inputs["hcilab"] = strings.NewReplacer("${", "$${", "%{", "%%{").Replace(program)
	}
	return inputs
}

// remove destroys what the canary's state has, however ctx has ended. It keeps the state if that fails.
func (c canary) remove(ctx context.Context, twin config, n *checkup.Notes) bool {
	ctx = context.WithoutCancel(ctx)
	var err error
	own, _ := os.Stat(filepath.Join(twin.Dir, "terraform.tfstate"))
	if named, _ := os.Stat(filepath.Join(twin.Dir, "terraform.tfstate.d", twin.workspace, "terraform.tfstate")); own != nil || named != nil {
		c.say("Removing the canary.")
		if _, err = twin.plan(ctx, c.folder(), "-destroy", c.target()); err == nil {
			err = twin.Apply(ctx, c.folder(), func(engine.Event) {})
		}
	}
	if err == nil {
		err = os.RemoveAll(c.folder())
	}
	if err != nil {
		n.Add(checkup.Failed, "the canary could not be removed: "+engine.LastWords(err), "Mend that, and run `hcilab doctor --canary` again, which removes it first. Its state is in "+twin.Dir+".")
	}
	return err == nil
}

// residents gives the VMs of the site's own fleet, as far as the platform tells.
func (s *Site) residents(ctx context.Context) []platform.Resident {
	driver, err := s.driver(drivers.New)
	manager, ok := driver.(platform.Manager)
	if err != nil || !ok {
		return nil
	}
	defer driver.Close() //nolint:errcheck // a session that is not closed expires
	census, _ := manager.Census(ctx, s.Order)
	return slices.DeleteFunc(census.Residents, func(vm platform.Resident) bool { return !s.Order.Owns(vm.Name) })
}

// prove takes the VM's own word from the store, and the platform's on a VM that never got there.
func (s *Site) prove(ctx context.Context, runID string, failure error) []checkup.Check {
	var facts *record.Facts
	bucket, err := store.NewS3(*s.Store)
	if err == nil {
		run := &record.Run{Store: store.Sub(bucket, record.RunFolder(runID))}
		facts, err = record.Optional[record.Facts](ctx, run, record.VMKey(record.FactsFolder, s.Order.Plan.VMs()[0].Name))
	}
	if err != nil {
		return checkup.Skip(err.Error(), "See the checks of the store.", proofs...)
	}
	why := "the run ended without it"
	if failure != nil {
		why = engine.LastWords(failure)
	}
	var address, reach, disk checkup.Notes
	if facts != nil {
		address.Well("the VM has %s", strings.Join(facts.Addresses, ", "))
		reach.Well("the VM wrote to the store")
		if len(facts.Disks) == 0 {
			disk.Add(checkup.Failed, "the VM did not find its data disk: "+why, "Use an image built from this release, and see the VM's disks in the platform's console.")
		} else {
			disk.Well("the VM found its disk of %s as %s", unit.Bytes(float64(facts.Disks[0].SizeBytes)), facts.Disks[0].Device)
		}
		return []checkup.Check{address.Check(proofs[0].Name), reach.Check(proofs[1].Name), disk.Check(proofs[2].Name)}
	}
	disk.Add(checkup.Unknown, "the VM never reported", "Mend its way to the store first.")
	vms, at := s.residents(ctx), -1
	if len(vms) > 0 {
		at = slices.IndexFunc(vms[0].Addresses, netip.Addr.IsGlobalUnicast)
	}
	switch {
	case at >= 0:
		address.Well("the platform shows that the VM has %s", vms[0].Addresses[at])
		reach.Add(checkup.Failed, "the VM has an address, and wrote nothing to the store", "Open the way from that address to the store, and see store-tls and store-route.")
	case len(vms) > 0:
		address.Add(checkup.Failed, "the platform knows no address of the VM", "Set addresses if the network has no DHCP, or name another network. If its console shows no login prompt, the image did not boot.")
		reach.Add(checkup.Unknown, "the VM never reported", "Mend its way to the store first.")
	default:
		address.Add(checkup.Unknown, "the platform does not tell the VM's address", "See the VM's console during the next try.")
		reach.Add(checkup.Failed, "the VM wrote nothing to the store: "+why, "See that it boots, gets an address and has a way to the store.")
	}
	return []checkup.Check{address.Check(proofs[0].Name), reach.Check(proofs[1].Name), disk.Check(proofs[2].Name)}
}
