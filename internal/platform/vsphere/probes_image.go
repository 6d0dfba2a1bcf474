package vsphere

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"hcilab/internal/checkup"
)

func (i inspection) image(ctx context.Context, s *session, n *checkup.Notes) error {
	const rebuild = "Build the OVA again with `scripts/build-image --ova`."
	switch {
	case i.Image.Item != "":
		err := CheckLibraryItem(ctx, i.Image.Item)
		if n.Well("the library's item has a descriptor and a disk"); errors.Is(err, ErrBadItem) {
			n.Add(checkup.Failed, err.Error(), rebuild)
			return nil
		}
		return err
	case i.Image.IsURL():
		// The provider fetches it by way of this machine, unless the library has it already.
		if head, err := i.Image.Peek(ctx, http.MethodGet, 512); err != nil {
			n.Add(checkup.Warning, "this machine cannot get image.source: "+err.Error(), "Correct the URL, or give the OVA as a file.")
		} else if !strings.Contains(string(head), "ustar") {
			n.Add(checkup.Warning, "what image.source gives is not an OVA", "Correct the URL, or give the OVA as a file.")
		}
		n.Well("image.source gives this machine an OVA")
		return nil
	case i.Image.Source != "":
		if err := checkOVA(i.Image.Source); err != nil {
			n.Add(checkup.Failed, fmt.Sprintf("%s is not a whole OVA: %v", i.Image.Source, err), rebuild)
		}
		n.Well("%s has a descriptor and a disk", i.Image.Source)
		return nil
	}
	template, err := i.template(ctx, s)
	if err != nil {
		return err
	}
	const again = "Import the OVA again, and do not power it on."
	switch {
	case template.Runtime.ConnectionState != types.VirtualMachineConnectionStateConnected:
		n.Add(checkup.Failed, fmt.Sprintf("the template %q is %s", i.Image.Name, template.Runtime.ConnectionState), "Bring its host and datastore back. "+again)
	case template.Runtime.PowerState != types.VirtualMachinePowerStatePoweredOff:
		n.Add(checkup.Warning, fmt.Sprintf("%q is running, so its clones would share what its first boot made", i.Image.Name), again)
	case template.LayoutEx == nil || len(template.LayoutEx.File) == 0:
		return fmt.Errorf("vCenter lists no file of %q", i.Image.Name)
	default:
		for _, file := range template.LayoutEx.File {
			if path.Ext(file.Name) == ".vmdk" && file.Accessible != nil && !*file.Accessible {
				n.Add(checkup.Warning, "vCenter could not reach "+file.Name+" when it last looked", again)
			}
		}
		n.Well("the template %q is off, and vCenter can reach its files", i.Image.Name)
	}
	return nil
}

func (i inspection) template(ctx context.Context, s *session) (mo.VirtualMachine, error) {
	found, err := object.NewSearchIndex(s.Client.Client).FindByUuid(ctx, nil, i.Image.ID, true, nil)
	if err != nil || found == nil {
		return mo.VirtualMachine{}, cmp.Or(err, fmt.Errorf("vCenter finds no template with the UUID of %q", i.Image.Name))
	}
	return readOne[mo.VirtualMachine](ctx, s, i.Image.Name, found.Reference(), "runtime", "layoutEx", "summary.config")
}

// checkOVA reads the archive's headers, and so finds one that was cut short.
func checkOVA(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it is only read
	missing := []string{".ovf", ".vmdk"}
	for archive := tar.NewReader(file); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) && len(missing) > 0 {
			return fmt.Errorf("it has no %s file", missing[0])
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		missing = slices.DeleteFunc(missing, func(kind string) bool { return path.Ext(header.Name) == kind && header.Size > 0 })
	}
}
