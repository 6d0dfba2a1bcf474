package vsphere

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"slices"
	"time"

	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vapi/rest"

	"hcilab/internal/platform/retry"
)

// importLimit bounds the wait for a library to finish with files that it has been sent.
const importLimit = 15 * time.Minute

// ErrBadItem is wrapped by CheckLibraryItem for an item from which no VM can be made.
var ErrBadItem = errors.New("the content library did not take the OVA")

// CheckLibraryItem waits until a content library has finished importing an item, and requires that
// it kept a descriptor and a disk. The provider does neither, and reports an empty item as created.
func CheckLibraryItem(ctx context.Context, item string) error {
	ctx, cancel := context.WithTimeout(ctx, importLimit)
	defer cancel()
	s, err := new(Driver).login(ctx)
	if err != nil {
		return err
	}
	defer s.Logout(ctx) //nolint:errcheck // the session expires by itself
	client := rest.NewClient(s.Client.Client)
	if err := client.Login(ctx, url.UserPassword(os.Getenv("VSPHERE_USER"), os.Getenv("VSPHERE_PASSWORD"))); err != nil {
		return fmt.Errorf("logging in to the content library: %w", err)
	}
	defer client.Logout(ctx) //nolint:errcheck // as above
	manager := library.NewManager(client)
	cause, err := awaitImport(ctx, manager, item)
	if err != nil {
		return fmt.Errorf("waiting for the content library to import the OVA: %w", err)
	}
	files, err := manager.ListLibraryItemFiles(ctx, item)
	if err != nil {
		return fmt.Errorf("listing the files of the library item %s: %w", item, err)
	}
	for _, kind := range []string{".ovf", ".vmdk"} {
		if !slices.ContainsFunc(files, func(f library.File) bool { return path.Ext(f.Name) == kind && (f.Size == nil || *f.Size > 0) }) {
			return fmt.Errorf("%w: the item has no %s file%s", ErrBadItem, kind, cause)
		}
	}
	return nil
}

// awaitImport gives vCenter's reason, in brackets, if the item's upload failed.
func awaitImport(ctx context.Context, manager *library.Manager, item string) (cause string, err error) {
	// Sessions that have ended expire, so one that cannot be read is not under way. The files then have the last word.
	ids, _ := manager.ListLibraryItemUpdateSession(ctx)
	for _, id := range ids {
		_ = retry.Every(time.Second).Until(ctx, func() (bool, error) {
			upload, err := manager.GetLibraryItemUpdateSession(ctx, id)
			if err != nil || upload.LibraryItemID != item {
				return true, err
			}
			if upload.ErrorMessage != nil {
				cause = " (" + upload.ErrorMessage.DefaultMessage + ")"
			}
			return upload.State != "ACTIVE", nil
		})
	}
	return cause, ctx.Err()
}
