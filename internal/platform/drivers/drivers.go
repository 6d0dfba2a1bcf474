// Package drivers lists the platforms that hcilab can act on.
package drivers

import (
	"fmt"

	"hcilab/internal/platform"
	"hcilab/internal/platform/local"
	"hcilab/internal/platform/nutanix"
	"hcilab/internal/platform/vsphere"
)

var byKind = map[string]func(platform.Config) (platform.Driver, error){
	"local":   local.NewDriver,
	"nutanix": nutanix.NewDriver,
	"vsphere": vsphere.NewDriver,
}

// New makes the driver for a fleet. It contacts nothing.
func New(c platform.Config) (platform.Driver, error) {
	newDriver, ok := byKind[c.Kind]
	if !ok {
		return nil, fmt.Errorf("this hcilab has no driver for the platform %q; use one from the modules' release", c.Kind)
	}
	return newDriver(c)
}
